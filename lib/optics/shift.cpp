#include "optics/shift.hpp"

#include <algorithm>
#include <numbers>

#include "optics/fft.hpp"

namespace ptycho {
namespace {

using Precise = std::complex<double>;

/// exp(2 pi i cycles (k - origin)) for k below count.
std::vector<Precise> plane_wave(int count, double cycles, double origin) {
    std::vector<Precise> wave(count);
    const Precise step = std::polar(1.0, 2 * std::numbers::pi * cycles);
    Precise value = std::polar(1.0, -2 * std::numbers::pi * cycles * origin);
    for (int k = 0; k < count; ++k, value *= step) wave[k] = value;
    return wave;
}

/// In parts, as std::complex's product would check each term for NaN.
Precise dot(const Complex* values, const std::vector<Precise>& factors) {
    double re = 0;
    double im = 0;
    for (std::size_t k = 0; k < factors.size(); ++k) {
        re += values[k].real() * factors[k].real() - values[k].imag() * factors[k].imag();
        im += values[k].real() * factors[k].imag() + values[k].imag() * factors[k].real();
    }
    return {re, im};
}

/// The best of 5 x 5 frequencies, `step` apart around `centre`.
Point best_nearby(const Image<Complex>& image, Point centre, Point step) {
    Point best = centre;
    double most = 0;
    for (int j = -2; j <= 2; ++j) {
        const double across = centre.column + j * step.column;
        const auto along_row = plane_wave(image.shape.columns, -across, 0);
        std::vector<Precise> rows(image.shape.rows);
        for (int r = 0; r < image.shape.rows; ++r) rows[r] = dot(&image(r, 0), along_row);
        for (int i = -2; i <= 2; ++i) {
            const double down = centre.row + i * step.row;
            const auto along_column = plane_wave(image.shape.rows, -down, 0);
            Precise sum = 0;
            for (int r = 0; r < image.shape.rows; ++r) sum += rows[r] * along_column[r];
            if (std::norm(sum) > most) {
                most = std::norm(sum);
                best = {down, across};
            }
        }
    }
    return best;
}

}  // namespace

Image<Complex> shifted(const Image<Complex>& image, Point by_px) {
    Image<Complex> spectrum = fft(image);
    const Shape shape = image.shape;
    const auto factors = [](int count, double shift) {
        std::vector<Precise> along(count);
        for (int k = 0; k < count; ++k) along[k] = std::polar(1.0, -2 * std::numbers::pi * shift * frequency(k, count));
        return along;
    };
    const auto down = factors(shape.rows, by_px.row);
    const auto across = factors(shape.columns, by_px.column);
    for_each_pixel(shape, [&](int r, int c) { spectrum(r, c) *= Complex(down[r] * across[c]); });
    return ifft(spectrum);
}

void apply_ramp(Image<Complex>& image, Point cycles_per_px, Point origin_px) {
    const auto down = plane_wave(image.shape.rows, cycles_per_px.row, origin_px.row);
    const auto across = plane_wave(image.shape.columns, cycles_per_px.column, origin_px.column);
    for_each_pixel(image.shape, [&](int r, int c) { image(r, c) *= Complex(down[r] * across[c]); });
}

Point strongest_wave(const Image<Complex>& image) {
    const auto [rows, columns] = image.shape;
    const auto spectrum = fft(image).values;
    const auto strongest = std::ranges::max_element(spectrum, {}, [](Complex value) { return std::norm(value); });
    const auto peak = static_cast<int>(strongest - spectrum.begin());
    Point best{frequency(peak / columns, rows), frequency(peak % columns, columns)};
    Point step{0.5 / rows, 0.5 / columns};
    for (int round = 0; round < 9; ++round, step = step * (1.0 / 3)) best = best_nearby(image, best, step);
    return best;
}

Point best_shift(const Image<Complex>& image, const Image<Complex>& target) {
    // If target(x) = image(x - s), then F(image) conj(F(target)) is a plane wave of s cycles across the spectrum.
    Image<Complex> cross = fft(image);
    const Image<Complex> other = fft(target);
    for (std::size_t i = 0; i < cross.values.size(); ++i) cross.values[i] *= std::conj(other.values[i]);
    const Point cycles = strongest_wave(fftshift(cross));
    return {cycles.row * image.shape.rows, cycles.column * image.shape.columns};
}

}  // namespace ptycho
