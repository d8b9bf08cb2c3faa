#include "solver/iterate.hpp"

#include <algorithm>
#include <cmath>

namespace ptycho {
namespace {

/// With the full reflection of 1, the Difference Map never settles on noisy data.
constexpr float damped_reflection = 0.9F;
constexpr float most_momentum = 0.9F;
/// Against a flat object, the probe would take up the sample's features.
constexpr int iterations_with_first_probe = 2;
constexpr int iterations_between_waits = 10;

/// One iteration: the i-th of its step, after `done` in all.
void advance(Stages& stages, Algorithm algorithm, int i, int done, bool update_probe) {
    if (algorithm == Algorithm::ap)
        stages.extrapolate(std::min(most_momentum, static_cast<float>(i) / static_cast<float>(i + 3)));
    // The exit waves start as P O, where a reflection changes nothing.
    stages.update_exit_waves(algorithm == Algorithm::dm && done > 0 ? damped_reflection : 0);
    stages.update_object();
    if (update_probe && done >= iterations_with_first_probe) stages.update_probe();
}

}  // namespace

int total_iterations(std::span<const Step> steps) {
    int total = 0;
    for (const Step& step : steps) total += step.iterations;
    return total;
}

std::vector<double> iterate(Stages& stages, std::span<const Step> steps, bool update_probe,
                            const std::function<void(int)>& after_each) {
    const int total = total_iterations(steps);
    std::vector<double> residuals;
    int done = 0;
    for (const Step& step : steps) {
        for (int i = 0; i < step.iterations; ++i) {
            advance(stages, step.algorithm, i, done, update_probe);
            if (++done % iterations_between_waits == 0 || done == total) {
                const auto latest = stages.take_residuals();
                residuals.insert(residuals.end(), latest.begin(), latest.end());
                if (!std::isfinite(residuals.back())) return residuals;
            }
            after_each(done);
        }
    }
    return residuals;
}

double model_residual(Stages& stages) {
    stages.update_exit_waves(0);
    return stages.take_residuals().back();
}

}  // namespace ptycho
