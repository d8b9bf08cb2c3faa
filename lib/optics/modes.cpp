#include "optics/modes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ptycho {
namespace {

using Matrix = Image<std::complex<double>>;

/// The unitary matrix nearest to a square one, by Newton and Schulz's iteration x = (3 x - x x^H x) / 2.
Matrix nearest_unitary(Matrix x) {
    const int n = x.shape.rows;
    double norm = std::numeric_limits<double>::min();
    for (const auto value : x.values) norm += std::norm(value);
    for (auto& value : x.values) value /= std::sqrt(norm);
    for (int round = 0; round < 60; ++round) {
        Matrix gram(x.shape);
        Matrix next(x.shape);
        for (int k = 0; k < n; ++k)
            for_each_pixel(x.shape, [&](int r, int c) { gram(r, c) += std::conj(x(k, r)) * x(k, c); });
        for (int k = 0; k < n; ++k)
            for_each_pixel(x.shape,
                           [&](int r, int c) { next(r, c) += x(r, k) * ((k == c ? 3.0 : 0.0) - gram(k, c)) / 2.0; });
        x = next;
    }
    return x;
}

/// One Jacobi rotation, which makes two modes orthogonal. Returns false if they already were.
bool rotate(Image<Complex>& a, Image<Complex>& b, Mixing mixing) {
    std::complex<double> overlap = overlap_of(a, b);
    if (mixing == Mixing::real) overlap.imag(0);
    const double power_a = power(a);
    const double power_b = power(b);
    if (std::norm(overlap) <= 1e-12 * power_a * power_b) return false;
    const double angle = std::atan2(2 * std::abs(overlap), power_a - power_b) / 2;
    const auto keep = static_cast<float>(std::cos(angle));
    const Complex mix(std::polar(1.0, -std::arg(overlap)) * std::sin(angle));
    for (std::size_t i = 0; i < a.values.size(); ++i) {
        const Complex first = a.values[i];
        a.values[i] = keep * first + mix * b.values[i];
        b.values[i] = keep * b.values[i] - std::conj(mix) * first;
    }
    return true;
}

}  // namespace

std::complex<double> overlap_of(const Image<Complex>& a, const Image<Complex>& b) {
    std::complex<double> overlap = 0;
    for (std::size_t i = 0; i < a.values.size(); ++i) overlap += std::conj(a.values[i]) * b.values[i];
    return overlap;
}

double power(const Image<Complex>& mode) {
    double sum = 0;
    for (const Complex value : mode.values) sum += std::norm(value);
    return sum;
}

double power(const Probe& probe) {
    double sum = 0;
    for (const auto& mode : probe) sum += power(mode);
    return sum;
}

void scale(Image<Complex>& image, Complex factor) {
    for (Complex& value : image.values) value *= factor;
}

void scale(Probe& probe, Complex factor) {
    for (auto& mode : probe) scale(mode, factor);
}

Image<Complex> total_amplitude(const Probe& probe) {
    Image<Complex> total(probe.front().shape);
    for (const auto& mode : probe)
        for (std::size_t i = 0; i < total.values.size(); ++i) total.values[i] += std::norm(mode.values[i]);
    for (Complex& value : total.values) value = std::sqrt(value.real());
    return total;
}

void keep_within_support(Probe& probe, const Constraints& constraints) {
    for (auto& mode : probe)
        for_each_pixel(mode.shape, [&](int r, int c) {
            if (!constraints.supports(mode.shape, r, c)) mode(r, c) = 0;
        });
}

void rotate_onto(Probe& probe, const Probe& target) {
    const auto modes = static_cast<int>(probe.size());
    Matrix overlaps({modes, modes});
    for_each_pixel(overlaps.shape, [&](int from, int to) { overlaps(from, to) = overlap_of(probe[from], target[to]); });
    const Matrix mixture = nearest_unitary(overlaps);
    Probe mixed(modes, Image<Complex>(probe.front().shape));
    for_each_pixel(mixture.shape, [&](int from, int to) { add(mixed[to], probe[from], Complex(mixture(from, to))); });
    probe = mixed;
}

double distance(const Probe& probe, const Probe& target) {
    Probe difference = probe;
    for (std::size_t m = 0; m < probe.size(); ++m) add(difference[m], target[m], -1);
    return std::sqrt(power(difference) / power(target));
}

void add(Image<Complex>& sum, const Image<Complex>& image, Complex factor) {
    for (std::size_t i = 0; i < sum.values.size(); ++i) sum.values[i] += factor * image.values[i];
}

void orthogonalise(Probe& probe, Mixing mixing) {
    for (int sweep = 0; sweep < 20; ++sweep) {
        bool changed = false;
        for (std::size_t a = 0; a < probe.size(); ++a)
            for (std::size_t b = a + 1; b < probe.size(); ++b) changed = rotate(probe[a], probe[b], mixing) || changed;
        if (!changed) break;
    }
    std::ranges::stable_sort(probe, std::greater{}, [](const auto& mode) { return power(mode); });
}

}  // namespace ptycho
