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
            {"19 x 15, 2 modes, sub-pixel, several batches", {{19, 15}, 2, true}, 41, 3'000'000}};
}

Difference compare(Backend& backend, const Problem& problem) {
    const auto found = backend.make_stages(problem.layout, problem.allowance);
    const auto expected = make_stages(problem.layout);
    Difference worst;
    const auto after = [&](const char* stage, const std::function<void(Stages&)>& step) {
        step(*found);
        step(*expected);
        const double difference = relative(*found, *expected);
        if (difference >= worst.relative) worst = {stage, difference};
    };
    problem.load(*found);
    problem.load(*expected);
    for (const float reflection : {0.0F, 1.0F, 0.9F}) {
        after("update_exit_waves", [&](Stages& stages) { stages.update_exit_waves(reflection); });
        after("update_object", &Stages::update_object);
        after("update_probe", &Stages::update_probe);
        after("extrapolate", [](Stages& stages) { stages.extrapolate(0.3F); });
    }
    after("set_model", [&](Stages& stages) {
        stages.set_model(problem.model);
        stages.update_exit_waves(0.5F);
    });
    return worst;
}

}  // namespace ptycho::reference
