#include "optics/flat_phase.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <queue>
#include <tuple>

namespace ptycho {
namespace {

constexpr double turn = 2 * std::numbers::pi;
constexpr double flat_rad = 0.04;

double nearness(const PhaseSample& sample, const Plane& plane, double width) {
    const double off = (sample.phase - plane.at(sample.at)) / width;
    return 1 / ((1 + off * off) * (1 + off * off));
}

EmptySpace fitted_near(std::span<const PhaseSample> samples, const Plane& plane, double width) {
    PlaneFit fit;
    double amplitudes = 0;
    for (const PhaseSample& sample : samples) {
        const double weight = nearness(sample, plane, width);
        fit.add(sample.at, sample.phase, weight);
        amplitudes += weight * sample.amplitude;
    }
    return {fit.plane(), amplitudes / fit.weight, fit.weight / static_cast<double>(samples.size())};
}

/// Among the levels along that ramp at which many samples lie.
Plane emptiest_level(std::span<const PhaseSample> samples, Plane ramp) {
    std::vector<double> levels;
    for (const PhaseSample& sample : samples) levels.push_back(ramp.level + sample.phase - ramp.at(sample.at));
    std::ranges::sort(levels);
    constexpr std::size_t steps = 60;
    std::vector<double> tried;
    std::vector<EmptySpace> found;
    for (std::size_t k = 0; k < steps; ++k) {
        tried.push_back(ramp.level = levels[(2 * k + 1) * levels.size() / (2 * steps)]);
        found.push_back(fitted_near(samples, ramp, 2 * flat_rad));
    }
    const double most = std::ranges::max(found, {}, &EmptySpace::share).share;
    double clearest = 0;
    for (std::size_t k = 0; k < steps; ++k) {
        const bool peak = found[k].share >= found[k > 0 ? k - 1 : k].share &&
                          found[k].share >= found[std::min(k + 1, steps - 1)].share;
        if (!peak || found[k].share < 0.25 * most || found[k].amplitude < 0.99 * clearest) continue;
        clearest = std::max(clearest, found[k].amplitude);
        ramp.level = tried[k];
    }
    return ramp;
}

}  // namespace

Image<float> unwrapped_phase(const Image<Complex>& object, const Image<float>& light,
                             std::span<const float> first_row) {
    const Shape shape = object.shape;
    Image<float> phase(shape);
    std::ranges::transform(object.values, phase.values.begin(),
                           [](Complex value) { return std::isfinite(std::norm(value)) ? std::arg(value) : 0; });
    std::vector<bool> done(shape.size());
    using Edge = std::tuple<float, std::uint32_t, float>;  // its roughness, the pixel that it leads to, and its phase
    std::priority_queue<Edge, std::vector<Edge>, std::greater<>> edges;
    for (std::uint32_t c = 0; c < first_row.size(); ++c) edges.emplace(-1, c, first_row[c]);
    if (const auto brightest = std::ranges::max_element(light.values) - light.values.begin(); first_row.empty())
        edges.emplace(0, brightest, phase.values[brightest]);
    while (!edges.empty()) {
        const auto [roughness, at, value] = edges.top();
        edges.pop();
        if (done[at]) continue;
        done[at] = true;
        phase.values[at] = value;
        const auto row = static_cast<int>(at / shape.columns);
        const auto column = static_cast<int>(at % shape.columns);
        for (const auto& [r, c] :
             {std::pair{row - 1, column}, {row + 1, column}, {row, column - 1}, {row, column + 1}}) {
            if (r < 0 || r >= shape.rows || c < 0 || c >= shape.columns || done[shape.index(r, c)]) continue;
            const double difference = phase(r, c) - value;
            const auto step = static_cast<float>(difference - turn * std::rint(difference / turn));
            edges.emplace(std::abs(step) + (light(r, c) > 0 && light.values[at] > 0 ? 0.0F : 4.0F), shape.index(r, c),
                          value + step);
        }
    }
    return phase;
}

EmptySpace fit_empty_space(std::span<const PhaseSample> samples) {
    return samples.empty() ? EmptySpace{} : fitted_near(samples, {}, 1e9);
}

EmptySpace find_empty_space(std::span<const PhaseSample> samples) {
    EmptySpace found = fit_empty_space(samples);
    if (samples.empty()) return found;
    // From least squares, through ever narrower weights.
    for (int round = 0; round < 40; ++round)
        found = fitted_near(samples, found.phase, std::max(10 * std::pow(0.85, round), flat_rad));
    found.phase = emptiest_level(samples, found.phase);
    for (int round = 0; round < 5; ++round) found = fitted_near(samples, found.phase, flat_rad);
    return found;
}

}  // namespace ptycho
