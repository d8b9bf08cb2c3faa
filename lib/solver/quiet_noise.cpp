#include "solver/quiet_noise.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace ptycho {
namespace {

/// A pixel's variance times its photons, as simulated scans show it.
constexpr double pixel_noise = 2;

/// By the weights 1, 2, 1 along each axis, over 4.
template <class T>
Image<T> blurred(Image<T> image) {
    const auto [rows, columns] = image.shape;
    std::vector<T> above(columns);
    for (int r = 0; r < rows; ++r) {
        T left{};
        for (int c = 0; c < columns; ++c) {
            const T here = image(r, c);
            image(r, c) = here + (std::exchange(left, here) + (c + 1 < columns ? image(r, c + 1) : T{})) * 0.5F;
        }
    }
    for_each_pixel(image.shape, [&, rows = rows](int r, int c) {
        const T here = image(r, c);
        image(r, c) = here + (std::exchange(above[c], here) + (r + 1 < rows ? image(r + 1, c) : T{})) * 0.5F;
    });
    return image;
}

}  // namespace

void quiet_noise(Image<Complex>& object, const Image<float>& illumination, float photon, Coupling* coupling) {
    const std::vector<float>& light = illumination.values;
    Image<Complex> around = object;
    for (std::size_t i = 0; i < light.size(); ++i) around.values[i] *= light[i];
    around = blurred(std::move(around));
    const Image<float> light_around = blurred(illumination);

    // The detail, what noise makes of that, and the mean, each weighted by the square of the light.
    std::array<double, 5> sums{};
    for (std::size_t i = 0; i < light.size(); ++i) {
        if (light[i] <= 0) continue;
        const double weight = double{light[i]} * light[i];
        sums[0] += weight;
        sums[1] += weight * std::norm(object.values[i] - around.values[i] / light_around.values[i]);
        sums[2] += 0.64 * pixel_noise * photon * light[i];  // the share of white noise that the blur takes out
        sums[3] += weight * object.values[i].real();
        sums[4] += weight * object.values[i].imag();
    }
    if (coupling != nullptr) coupling->add_up(sums);
    if (!(sums[1] > 0)) return;
    const double detail = std::max(sums[1] - sums[2], 0.2 * sums[2]) / sums[0];
    const auto prior =
        static_cast<float>(pixel_noise * photon / detail);  // the photons that the neighbours' mean is worth
    const Complex mean(static_cast<float>(sums[3] / sums[0]), static_cast<float>(sums[4] / sums[0]));
    // Where even the neighbours have few photons, and far fewer than most, the whole object's mean stands in.
    const float least = photon * std::min(10.0F, 0.01F * static_cast<float>(sums[0] / sums[2]));
    for (std::size_t i = 0; i < light.size(); ++i) {
        const Complex expected = (around.values[i] + least * mean) / (light_around.values[i] + least);
        object.values[i] = (light[i] * object.values[i] + prior * expected) / (light[i] + prior);
    }
}

}  // namespace ptycho
