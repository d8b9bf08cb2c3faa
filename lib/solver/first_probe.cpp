#include "solver/first_probe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fourier/fft.hpp"
#include "fourier/shift.hpp"
#include "stitch/modes.hpp"

namespace ptycho {
namespace {

/// Negative if there is no valid neighbour.
float neighbours_mean(const Image<float>& frame, int row, int column) {
    float sum = 0;
    float count = 0;
    for (int r = std::max(row - 1, 0); r <= std::min(row + 1, frame.shape.rows - 1); ++r) {
        for (int c = std::max(column - 1, 0); c <= std::min(column + 1, frame.shape.columns - 1); ++c) {
            if (frame(r, c) < 0) continue;
            sum += frame(r, c);
            ++count;
        }
    }
    return count > 0 ? sum / count : -1;
}

Image<Complex> times_powers(Image<Complex> mode, int of_y, int of_x) {
    const Shape shape = mode.shape;
    for_each_pixel(shape, [&](int r, int c) {
        mode(r, c) *=
            static_cast<float>(std::pow(2.0 * r / shape.rows - 1, of_y) * std::pow(2.0 * c / shape.columns - 1, of_x));
    });
    return mode;
}

}  // namespace

void MeanFrame::add(std::span<const float> frames) {
    const std::size_t pixels = sums_.values.size();
    for (; !frames.empty(); frames = frames.subspan(pixels)) {
        for (std::size_t i = 0; i < pixels; ++i) {
            sums_.values[i] += std::max(frames[i], 0.0F);
            numbers_.values[i] += frames[i] >= 0 ? 1 : 0;
        }
    }
}

Image<float> MeanFrame::mean() const {
    Image<float> frame(sums_.shape);
    std::ranges::transform(sums_.values, numbers_.values, frame.values.begin(),
                           [](double sum, std::uint32_t n) { return n > 0 ? static_cast<float>(sum / n) : -1; });
    return frame;
}

void fill_holes(Image<float>& frame) {
    for (bool changed = true; changed;) {
        const Image<float> before = frame;
        for_each_pixel(frame.shape, [&](int r, int c) {
            if (before(r, c) < 0) frame(r, c) = neighbours_mean(before, r, c);
        });
        changed = frame.values != before.values;
    }
}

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
