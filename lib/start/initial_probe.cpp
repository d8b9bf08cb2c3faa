#include "start/initial_probe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "optics/fft.hpp"
#include "optics/modes.hpp"
#include "optics/shift.hpp"

namespace ptycho {
namespace {

Image<Complex> times_powers(Image<Complex> mode, int of_y, int of_x) {
    const Shape shape = mode.shape;
    for_each_pixel(shape, [&](int r, int c) {
        mode(r, c) *=
            static_cast<float>(std::pow(2.0 * r / shape.rows - 1, of_y) * std::pow(2.0 * c / shape.columns - 1, of_x));
    });
    return mode;
}

/// The phase that bin [r, c] of a spectrum gains over a distance.
double fresnel_phase(const ScanGeometry& geometry, double distance_m, int r, int c) {
    const Point per_m{frequency(r, geometry.frame.rows) / geometry.pixel_m.row,
                      frequency(c, geometry.frame.columns) / geometry.pixel_m.column};
    return -std::numbers::pi * geometry.wavelength_m * distance_m * per_m.squared();
}

}  // namespace

Probe initial_probe(const Image<float>& mean_frame, const ScanGeometry& geometry, double defocus_m, int modes) {
    const Shape shape = mean_frame.shape;
    Image<Complex> spectrum(shape);
    for_each_pixel(shape, [&](int r, int c) {
        const double counts = mean_frame((r + shape.rows / 2) % shape.rows, (c + shape.columns / 2) % shape.columns);
        spectrum(r, c) =
            Complex(std::polar(std::sqrt(std::max(counts, 0.0)), fresnel_phase(geometry, defocus_m, r, c)));
    });
    Probe probe{fftshift(ifft(spectrum))};
    add_weak_modes(probe, modes);
    return probe;
}

void add_weak_modes(Probe& probe, int modes) {
    const double total = power(probe);
    constexpr double weak = 0.05;
    // Modes that are already there tend to resemble the first products, which are therefore left out.
    for (int order = 1, mode = 1; mode < modes; ++order) {
        for (int of_y = 0; of_y <= order && mode < modes; ++of_y, ++mode) {
            if (mode < std::ssize(probe)) continue;
            probe.push_back(times_powers(probe.front(), of_y, order - of_y));
            if (const double own = power(probe.back()); own > 0)
                scale(probe.back(), static_cast<float>(std::sqrt(weak * total / own)));
        }
    }
    scale(probe, static_cast<float>(std::sqrt(total / power(probe))));
}

Image<Complex> propagated(const Image<Complex>& wave, const ScanGeometry& geometry, double distance_m) {
    Image<Complex> spectrum = fft(wave);
    for_each_pixel(spectrum.shape, [&](int r, int c) {
        spectrum(r, c) *= Complex(std::polar(1.0, fresnel_phase(geometry, distance_m, r, c)));
    });
    return ifft(spectrum);
}

}  // namespace ptycho
