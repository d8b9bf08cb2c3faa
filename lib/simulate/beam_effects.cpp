#include "simulate/beam_effects.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "optics/modes.hpp"

namespace ptycho {
namespace {

/// Of unit variance, with a memory of about ten frames.
std::vector<float> drift(int frames, Random& random) {
    std::vector<float> values(frames);
    double value = random.normal();
    for (float& one : values) one = static_cast<float>(value = 0.9 * value + std::sqrt(1 - 0.81) * random.normal());
    return values;
}

/// Of a pixel from the middle, in halves of the frame.
Point unit_offset(Shape shape, int r, int c) { return {2.0 * r / shape.rows - 1, 2.0 * c / shape.columns - 1}; }

/// The function of that offset, with a mean of 0 and an RMS of 1 over the mode's light.
Image<float> standardised(const Image<Complex>& mode, double (*function)(Point)) {
    Image<float> values(mode.shape);
    double mean = 0;
    double squares = 0;
    for_each_pixel(mode.shape, [&, photons = power(mode)](int r, int c) {
        const double value = values(r, c) = static_cast<float>(function(unit_offset(mode.shape, r, c)));
        mean += value * std::norm(mode(r, c)) / photons;
        squares += value * value * std::norm(mode(r, c)) / photons;
    });
    for (float& value : values.values) value = static_cast<float>((value - mean) / std::sqrt(squares - mean * mean));
    return values;
}

}  // namespace

BeamEffects::BeamEffects(const Simulation& settings, const Probe& probe)
    : settings_(settings),
      tilt_(standardised(probe.front(), [](Point at) { return at.column; })),
      curvature_(standardised(probe.front(), [](Point at) { return at.squared(); })),
      background_({settings.size, settings.size}) {
    Random random(settings.seed + 0x5EED);
    flux_ = drift(settings.frames, random);
    for (float& flux : flux_) flux = std::exp(flux * static_cast<float>(settings.flux_noise));
    tilts_ = drift(settings.frames, random);
    curvatures_ = drift(settings.frames, random);

    // Air scatter, and the streak of a slit.
    for_each_pixel(background_.shape, [&](int r, int c) {
        const Point at = unit_offset(background_.shape, r, c);
        background_(r, c) = static_cast<float>(std::exp(-1.5 * std::sqrt(at.squared())) +
                                               std::exp(-300 * std::pow(at.column + 0.2 * at.row - 0.5, 2)));
    });
    const double total = std::reduce(background_.values.begin(), background_.values.end(), 0.0);
    for (float& counts : background_.values)
        counts *= static_cast<float>(settings.background_share * settings.photons / total);
}

Probe BeamEffects::probe_of(std::size_t frame, Probe probe) const {
    const double each = settings_.wander / std::numbers::sqrt2;
    for (auto& mode : probe)
        for_each_pixel(mode.shape, [&](int r, int c) {
            mode(r, c) *=
                Complex(std::polar(1.0, each * (tilts_[frame] * tilt_(r, c) + curvatures_[frame] * curvature_(r, c))));
        });
    return probe;
}

std::vector<std::uint32_t> BeamEffects::detect(std::size_t frame, const Image<float>& intensity,
                                               Random& photons) const {
    const Shape shape = intensity.shape;
    const std::size_t third = flux_.size() / 3;
    const bool shut = settings_.flaws && frame >= third && frame < third + 3;
    const bool noise = settings_.flaws && frame == 2 * third;
    Image<std::uint32_t> counts(shape);
    for (std::size_t i = 0; i < shape.size(); ++i) {
        float mean = flux_[frame] * intensity.values[i] + background_.values[i];
        if (shut || noise)
            mean = static_cast<float>((shut ? 1e-4 : 1) * settings_.photons / static_cast<double>(shape.size()));
        counts.values[i] = std::poisson_distribution<std::uint32_t>(std::max(mean, 1e-12F))(photons.engine());
    }
    if (!settings_.flaws) return counts.values;
    counts(3, 5) += static_cast<std::uint32_t>(settings_.photons / 20);
    counts(shape.rows / 2, shape.columns / 2 - 1) = 0;
    for (int r = 0; r < shape.rows; ++r) counts(r, shape.columns / 2 + 2) = 0;
    return counts.values;
}

}  // namespace ptycho
