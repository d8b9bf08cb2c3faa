#include "solver/iterate.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "core/trace.hpp"

namespace ptycho {
namespace {

constexpr float most_momentum = 0.9F;
constexpr int iterations_between_waits = 10;

WaveUpdate update_for(Algorithm algorithm) {
    switch (algorithm) {
        case Algorithm::dm:  // with the full reflection of 1, it never settles on noisy data
            return {.reflection = 0.9F};
        case Algorithm::raar:
            return {.reflection = 1, .relaxation = 0.9F};
        case Algorithm::ml:
            return {.poisson_floor = 0.3F};
        case Algorithm::ap:
            break;
    }
    return {};
}

template <class Work>
void traced(const char* name, const Work& work) {
    const TraceRange range(name);
    work();
}

/// One iteration: the i-th of its phase, after `done` in all.
void advance(Stages& stages, const Recipe& recipe, Refiner* refiner, Algorithm algorithm, int i, int done) {
    WaveUpdate update = update_for(algorithm);
    const bool descends = update.reflection == 0;
    if (done == 0) update.reflection = 0;  // the exit waves start as P O, where a reflection changes nothing
    update.fit_shifts = refiner != nullptr && done >= recipe.with_first_positions;
    if (descends) {
        const float momentum = std::min(most_momentum, static_cast<float>(i) / static_cast<float>(i + 3));
        stages.extrapolate(momentum);
        if (refiner != nullptr) refiner->extrapolate(momentum);
    }
    if (refiner != nullptr) stages.move_windows(refiner->windows(update.reflection == 0));
    traced("exit waves", [&] { stages.update_exit_waves(update); });
    traced("object", [&] { stages.update_object(recipe.limits); });
    if (recipe.update_probe && done >= recipe.with_first_probe)
        traced("probe", [&] { stages.update_probe(recipe.limits); });
    // Under a reflection, psi - P O overstates what is left to explain.
    if (update.fit_shifts) refiner->step(stages.shift_fits(), descends ? 1 : 0.3);
}

/// Compares the means of the last two spans of ten, which evens out the Difference Map's swings.
bool converged(const Phase& phase, std::span<const double> residuals) {
    constexpr int span = iterations_between_waits;
    if (phase.tolerance <= 0 || std::ssize(residuals) < std::max(phase.least_iterations, 2 * span)) return false;
    const double earlier = std::accumulate(residuals.end() - 2 * span, residuals.end() - span, 0.0);
    const double later = std::accumulate(residuals.end() - span, residuals.end(), 0.0);
    return std::abs(earlier - later) <= phase.tolerance * later &&
           later / span <= phase.share_of_peak * std::ranges::max(residuals);
}

}  // namespace

void iterate(Stages& stages, const Recipe& recipe, Refiner* refiner, Course& course,
             const std::function<void(int)>& after_each, Coupling* coupling) {
    while (course.phase < recipe.phases.size()) {
        const Phase& phase = recipe.phases[course.phase];
        advance(stages, recipe, refiner, phase.step.algorithm, course.in_phase++, course.done++);
        const bool last = course.in_phase == phase.step.iterations;
        if (last || course.in_phase % iterations_between_waits == 0) {
            collect_residuals(stages, course);
            if (coupling != nullptr) coupling->add_up(course.later);
            std::ranges::copy(std::exchange(course.later, {}), std::back_inserter(course.residuals));
            if (!std::isfinite(course.residuals.back())) return;
            if (last || converged(phase, std::span(course.residuals).last(course.in_phase))) {
                ++course.phase;
                course.in_phase = 0;
            }
        }
        after_each(course.done);
    }
    if (refiner != nullptr) stages.move_windows(refiner->windows(true));
}

void collect_residuals(Stages& stages, Course& course) {
    std::ranges::copy(stages.take_residuals(), std::back_inserter(course.later));
}

bool reflects(const Phase& phase) { return update_for(phase.step.algorithm).reflection != 0; }

double model_residual(Stages& stages) {
    stages.update_exit_waves({});
    return stages.take_residuals().back();
}

}  // namespace ptycho
