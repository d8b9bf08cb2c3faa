#include "stitch/modes.hpp"

#include <algorithm>
#include <cmath>

namespace ptycho {
namespace {

/// One Jacobi rotation, which makes two modes orthogonal. Returns false if they already were.
bool rotate(Image<Complex>& a, Image<Complex>& b) {
    std::complex<double> overlap = 0;
    for (std::size_t i = 0; i < a.values.size(); ++i) overlap += std::conj(a.values[i]) * b.values[i];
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

void orthogonalise(Probe& probe) {
    for (int sweep = 0; sweep < 20; ++sweep) {
        bool changed = false;
        for (std::size_t a = 0; a < probe.size(); ++a)
            for (std::size_t b = a + 1; b < probe.size(); ++b) changed = rotate(probe[a], probe[b]) || changed;
        if (!changed) break;
    }
    std::ranges::stable_sort(probe, std::greater{}, [](const auto& mode) { return power(mode); });
}

}  // namespace ptycho
