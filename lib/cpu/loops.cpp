#include "cpu/loops.hpp"

#include <cmath>

// One binary has to run on every node of a cluster, so the loader picks among clones.
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#elif defined(__x86_64__) && !defined(__clang__)
#define VECTORISED [[gnu::target_clones("avx2", "default")]]
#else
#define VECTORISED
#endif

// Of the loop that follows: no array that it writes overlaps another.
#ifdef __clang__
#define NO_ALIASING _Pragma("clang loop vectorize(assume_safety)")
#else
#define NO_ALIASING _Pragma("GCC ivdep")
#endif

namespace ptycho::cpu {
namespace {

/// A complex number as two plain floats. std::complex's product checks for NaN, which stops vectorisation.
struct Pair {
    float re;
    float im;
};

[[gnu::always_inline]] inline Pair load(const Complex* row, int c) {
    const auto* parts = reinterpret_cast<const float*>(row);
    return {parts[2 * std::ptrdiff_t{c}], parts[2 * std::ptrdiff_t{c} + 1]};
}
[[gnu::always_inline]] inline void store(Complex* row, int c, Pair value) {
    auto* parts = reinterpret_cast<float*>(row);
    parts[2 * std::ptrdiff_t{c}] = value.re;
    parts[2 * std::ptrdiff_t{c} + 1] = value.im;
}
[[gnu::always_inline]] inline Pair operator+(Pair a, Pair b) { return {a.re + b.re, a.im + b.im}; }
[[gnu::always_inline]] inline Pair operator-(Pair a, Pair b) { return {a.re - b.re, a.im - b.im}; }
[[gnu::always_inline]] inline Pair operator*(Pair a, float b) { return {a.re * b, a.im * b}; }
[[gnu::always_inline]] inline Pair operator*(Pair a, Pair b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
/// conj(a) b
[[gnu::always_inline]] inline Pair conj_times(Pair a, Pair b) {
    return {a.re * b.re + a.im * b.im, a.re * b.im - a.im * b.re};
}
[[gnu::always_inline]] inline float abs2(Pair a) { return a.re * a.re + a.im * a.im; }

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

VECTORISED void reflect(Shape shape, In probe, In object, WaveUpdate update, Out psi, Out wave) {
    const float reflection = update.reflection;
    const float relaxation = update.relaxation;
    for (int r = 0; r < shape.rows; ++r) {
        NO_ALIASING
        for (int c = 0; c < shape.columns; ++c) {
            const Pair model = load(probe[r], c) * load(object[r], c);
            const Pair difference = (load(psi[r], c) - model) * reflection;
            store(psi[r], c, difference * relaxation + model * (1 - relaxation));
            store(wave[r], c, model - difference);
        }
    }
}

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

VECTORISED double project(Shape shape, const float* amplitude, WaveUpdate update, Out spectra, int modes,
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

VECTORISED void finish(Shape shape, In wave, In probe, Out psi, Out sum, Rows<float> weight) {
    for (int r = 0; r < shape.rows; ++r) {
        NO_ALIASING
        for (int c = 0; c < shape.columns; ++c) {
            const Pair updated = load(psi[r], c) + load(wave[r], c);
            const Pair light = load(probe[r], c);
            store(psi[r], c, updated);
            store(sum[r], c, load(sum[r], c) + conj_times(light, updated));
            weight[r][c] += abs2(light);
        }
    }
}

VECTORISED void correlate(Shape shape, In object, In psi, Out sum) {
    for (int r = 0; r < shape.rows; ++r) {
        NO_ALIASING
        for (int c = 0; c < shape.columns; ++c)
            store(sum[r], c, load(sum[r], c) + conj_times(load(object[r], c), load(psi[r], c)));
    }
}

VECTORISED void add_power(Shape shape, In object, Rows<float> weight) {
    for (int r = 0; r < shape.rows; ++r) {
        NO_ALIASING
        for (int c = 0; c < shape.columns; ++c) weight[r][c] += abs2(load(object[r], c));
    }
}

VECTORISED void probe_gradient(Shape shape, In object, In psi, Out wave) {
    for (int r = 0; r < shape.rows; ++r) {
        NO_ALIASING
        for (int c = 0; c < shape.columns; ++c) {
            const Pair sample = load(object[r], c);
            store(wave[r], c, conj_times(sample, load(psi[r], c)) - load(wave[r], c) * abs2(sample));
        }
    }
}

VECTORISED void set_ramped(Shape shape, In in, const Complex* down, const Complex* across, Out out) {
    for (int r = 0; r < shape.rows; ++r) {
        const Pair factor = load(down, r);
        NO_ALIASING
        for (int c = 0; c < shape.columns; ++c) store(out[r], c, load(in[r], c) * (factor * load(across, c)));
    }
}

VECTORISED void add_unramped(Shape shape, In in, const Complex* down, const Complex* across, Out sum) {
    for (int r = 0; r < shape.rows; ++r) {
        const Pair factor = load(down, r);
        NO_ALIASING
        for (int c = 0; c < shape.columns; ++c)
            store(sum[r], c, load(sum[r], c) + conj_times(factor * load(across, c), load(in[r], c)));
    }
}

}  // namespace ptycho::cpu
