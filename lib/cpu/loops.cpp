#include "cpu/loops.hpp"

#include <cmath>

namespace ptycho::cpu {
namespace {

/// Turns a row's summed power into the factors for its spectra, and returns its squared amplitude errors.
template <bool Poisson>
[[gnu::always_inline]] inline float find_factors(int columns, const float* amplitude, WaveUpdate update,
                                                 float per_pixel, float* power) {
    const float scale = per_pixel * update.relaxation;
    const float floor = update.poisson_floor;
    float residual = 0;
#pragma omp simd reduction(+ : residual)
    for (int c = 0; c < columns; ++c) {
        // The small term is far below one photon; it keeps a dark pixel from becoming NaN.
        const float intensity = power[c] * per_pixel + 1e-20F;
        const float modelled = std::sqrt(intensity);
        const float wanted = amplitude[c] < 0 ? modelled : amplitude[c];
        residual += (modelled - wanted) * (modelled - wanted);
        if constexpr (Poisson) {
            const float step = (wanted - modelled) * (wanted + modelled) / (2 * (intensity + floor));
            const float most = wanted / modelled;
            power[c] = scale * (1 + (step < most ? step : most));
        } else {
            power[c] = scale * wanted / modelled;
        }
    }
    return residual;
}

}  // namespace

VECTORISED ShiftFit fit_shift(Shape shape, In probe, In object, In psi) {
    float row = 0;
    float column = 0;
    float row_row = 0;
    float row_column = 0;
    float column_column = 0;
    for (int r = 1; r < shape.rows - 1; ++r) {
        const auto* light = reinterpret_cast<const float*>(probe[r]);
        const auto* wave = reinterpret_cast<const float*>(psi[r]);
        const auto* above = reinterpret_cast<const float*>(object[r - 1]);
        const auto* here = reinterpret_cast<const float*>(object[r]);
        const auto* below = reinterpret_cast<const float*>(object[r + 1]);
        // GCC keeps the structs of an omp simd loop in memory, so this one is written out in floats.
#pragma omp simd reduction(+ : row, column, row_row, row_column, column_column)
        for (std::ptrdiff_t c = 1; c < shape.columns - 1; ++c) {
            const std::ptrdiff_t re = 2 * c;
            const std::ptrdiff_t im = 2 * c + 1;
            const float power = light[re] * light[re] + light[im] * light[im];
            const float error_re = light[re] * wave[re] + light[im] * wave[im] - power * here[re];
            const float error_im = light[re] * wave[im] - light[im] * wave[re] - power * here[im];
            const float down_re = below[re] - above[re];
            const float down_im = below[im] - above[im];
            const float across_re = here[re + 2] - here[re - 2];
            const float across_im = here[im + 2] - here[im - 2];
            row += down_re * error_re + down_im * error_im;
            column += across_re * error_re + across_im * error_im;
            row_row += power * (down_re * down_re + down_im * down_im);
            row_column += power * (down_re * across_re + down_im * across_im);
            column_column += power * (across_re * across_re + across_im * across_im);
        }
    }
    return {row / 2, column / 2, row_row / 4, row_column / 4, column_column / 4};
}

VECTORISED double project_spectra(Shape shape, const float* amplitude, WaveUpdate update, Out spectra, int modes,
                                  std::size_t mode_stride, float* power) {
    const float per_pixel = 1 / static_cast<float>(shape.size());
    double residual = 0;
    for (int r = 0; r < shape.rows; ++r, amplitude += shape.columns) {
        for (int m = 0; m < modes; ++m) {
            const Complex* spectrum = spectra[r] + m * mode_stride;
            NO_ALIASING
            for (int c = 0; c < shape.columns; ++c) power[c] = (m > 0 ? power[c] : 0) + abs2(load(spectrum, c));
        }
        residual += update.poisson_floor > 0 ? find_factors<true>(shape.columns, amplitude, update, per_pixel, power)
                                             : find_factors<false>(shape.columns, amplitude, update, per_pixel, power);
        for (int m = 0; m < modes; ++m) {
            Complex* spectrum = spectra[r] + m * mode_stride;
            NO_ALIASING
            for (int c = 0; c < shape.columns; ++c) store(spectrum, c, load(spectrum, c) * power[c]);
        }
    }
    return residual;
}

}  // namespace ptycho::cpu
