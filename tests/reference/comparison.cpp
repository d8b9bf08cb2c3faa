#include "reference/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/random.hpp"
#include "reference/reference.hpp"

namespace ptycho::reference {
namespace {

template <class T>
double relative(const std::vector<T>& found, const std::vector<T>& expected) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (found.size() != expected.size()) return infinity;
    double error = 0;
    double total = std::numeric_limits<double>::min();
    for (std::size_t i = 0; i < found.size(); ++i) {
        error += std::norm(found[i] - expected[i]);
        total += std::norm(expected[i]);
    }
    return std::isfinite(error) ? std::sqrt(error / total) : infinity;
}

double relative(Stages& found, Stages& expected) {
    const Model a = found.model();
    const Model b = expected.model();
    double most = std::max({relative(a.object.values, b.object.values),
                            relative(found.illumination().values, expected.illumination().values),
                            relative(found.take_residuals(), expected.take_residuals())});
    for (std::size_t m = 0; m < b.probe.size(); ++m)
        most = std::max(most, relative(a.probe.at(m).values, b.probe[m].values));
    return most;
}

std::vector<float> fit_terms(Stages& stages, bool of_matrix) {
    std::vector<float> terms;
    for (const ShiftFit& fit : stages.shift_fits()) {
        if (of_matrix)
            terms.insert(terms.end(), {fit.row_row, fit.row_column, fit.column_column});
        else
            terms.insert(terms.end(), {fit.row, fit.column});
    }
    return terms;
}

/// Corners anywhere within the margin, its ends included, and remainders past half a pixel.
std::vector<Window> moved_windows(const Layout& layout) {
    Random random(5);
    const auto move = [&] { return static_cast<int>(random.below(2 * layout.wave.margin + 1)) - layout.wave.margin; };
    std::vector<Window> windows = layout.windows;
    for (Window& at : windows) at = {at.row + move(), at.column + move(), 3 * at.shift_row, -at.shift_column};
    return windows;
}

}  // namespace

Problem::Problem(std::string title, WaveForm wave, std::size_t frames, std::size_t memory_bytes)
    : name(std::move(title)), allowance{memory_bytes, 3}, amplitudes(frames * wave.frame.size()) {
    Random random(frames);
    std::vector<Point> positions(frames);
    for (Point& at : positions)
        at = {random.between(0, 2.5 * wave.frame.rows), random.between(0, 1.5 * wave.frame.columns)};
    layout = lay_out(wave, positions, first_frames(frames));
    for (float& amplitude : amplitudes) {
        const double kind = random.uniform();
        amplitude = kind < 0.1 ? -1 : static_cast<float>(kind > 0.2 ? random.between(0, 3) : 0);
    }
    std::fill_n(amplitudes.begin(), wave.frame.size(), 0);
    const auto noise = [&](Shape shape) {
        Image<Complex> image(shape);
        for (Complex& value : image.values)
            value = Complex(std::polar(random.between(0.3, 1.5), random.between(0, 6.3)));
        return image;
    };
    model.object = noise(layout.object.shape);
    for (int m = 0; m < wave.modes; ++m) model.probe.push_back(noise(wave.frame));
}

void Problem::load(Stages& stages) const {
    const std::size_t pixels = layout.wave.frame.size();
    for (std::size_t first = 0; first < layout.windows.size(); first += 7) {
        const std::size_t count = std::min<std::size_t>(7, layout.windows.size() - first);
        stages.set_amplitudes(first, std::span(amplitudes).subspan(first * pixels, count * pixels));
    }
    stages.set_model(model);
}

std::vector<Problem> awkward_problems() {
    return {{"64 x 64, one batch", {{64, 64}, 1, false}, 20, 1U << 30U},
            {"21 x 30, 3 modes, several batches", {{21, 30}, 3, false}, 53, 3'500'000},
            {"32 x 32, sub-pixel, several batches", {{32, 32}, 1, true}, 37, 2'000'000},
            {"19 x 15, 2 modes, moving, several batches", {{19, 15}, 2, true, 3}, 41, 3'000'000}};
}

Difference compare(Backend& backend, const Problem& problem) {
    const auto found = backend.make_stages(problem.layout, problem.allowance);
    const auto expected = make_stages(problem.layout);
    Difference worst;
    const auto note = [&](const char* stage, double difference) {
        if (difference >= worst.relative) worst = {stage, difference};
    };
    const auto after = [&](const char* stage, const std::function<void(Stages&)>& step) {
        step(*found);
        step(*expected);
        note(stage, relative(*found, *expected));
    };
    const auto iteration = [&](WaveUpdate update, const Limits& limits) {
        update.fit_shifts = problem.layout.wave.margin > 0;
        after("update_exit_waves", [&](Stages& stages) { stages.update_exit_waves(update); });
        for (const bool of_matrix : {false, true})
            if (update.fit_shifts)
                note("shift_fits", relative(fit_terms(*found, of_matrix), fit_terms(*expected, of_matrix)));
        after("update_object", [&](Stages& stages) { stages.update_object(limits); });
        after("update_probe", [&](Stages& stages) { stages.update_probe(limits); });
        after("extrapolate", [](Stages& stages) { stages.extrapolate(0.3F); });
    };
    problem.load(*found);
    problem.load(*expected);
    for (const float reflection : {0.0F, 1.0F, 0.9F}) iteration({.reflection = reflection}, {});

    for (Stages* stages : {found.get(), expected.get()}) {
        stages->set_model(problem.model);
        if (problem.layout.wave.margin > 0) stages->move_windows(moved_windows(problem.layout));
    }
    const Limits limits{0.5F, 1.1F, 0.1F, 0.125F};
    iteration({.reflection = 0.5F, .relaxation = 0.75F}, {});
    iteration({.poisson_floor = 0.2F}, limits);
    return worst;
}

}  // namespace ptycho::reference
