#include "solver/first_probe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fourier/fft.hpp"
#include "fourier/shift.hpp"
#include "stitch/modes.hpp"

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

}  // namespace

Probe first_probe(const Image<float>& mean_frame, const ScanGeometry& geometry, double defocus_m, int modes) {
    const Shape shape = mean_frame.shape;
    Image<Complex> spectrum(shape);
    for_each_pixel(shape, [&](int r, int c) {
        const Point per_m{frequency(r, shape.rows) / geometry.pixel_m.row,
                          frequency(c, shape.columns) / geometry.pixel_m.column};
        const double counts = mean_frame((r + shape.rows / 2) % shape.rows, (c + shape.columns / 2) % shape.columns);
        spectrum(r, c) = Complex(std::polar(std::sqrt(std::max(counts, 0.0)),
                                            -std::numbers::pi * geometry.wavelength_m * defocus_m * per_m.squared()));
    });
    Probe probe{fftshift(ifft(spectrum))};
    const double total = power(probe);
    constexpr double weak = 0.05;
    for (int order = 1; std::ssize(probe) < modes; ++order) {
        for (int of_y = 0; of_y <= order && std::ssize(probe) < modes; ++of_y) {
            probe.push_back(times_powers(probe.front(), of_y, order - of_y));
            scale(probe.back(), static_cast<float>(std::sqrt(weak * total / power(probe.back()))));
        }
    }
    scale(probe, static_cast<float>(std::sqrt(total / power(probe))));
    return probe;
}

}  // namespace ptycho
