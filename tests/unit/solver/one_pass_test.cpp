#include <cmath>
#include <memory>
#include <vector>

#include "catch.hpp"
#include "core/random.hpp"
#include "devices/backends.hpp"
#include "verify/reference.hpp"

namespace ptycho {
namespace {

/// Of the last of 120 iterations of ml with momentum on a raster, over the first. A tenth of the pixels are masked.
double residual_left(bool one_pass, const Constraints& constraints) {
    const ForwardModel plain{{32, 32}};
    std::vector<Point> positions;
    for_each_pixel({8, 8}, [&](int r, int c) { positions.push_back({3.0 * r, 3.0 * c}); });
    const Layout layout = lay_out(plain, positions, first_frames(positions.size()));
    const auto beam = [&](double curvature) {
        Image<Complex> probe(plain.frame);
        for_each_pixel(plain.frame, [&](int r, int c) {
            const double squared = Point{r - 16.0, c - 16.0}.squared() / 36;
            probe(r, c) = Complex(std::polar(100 * std::exp(-squared), curvature * squared));
        });
        return Probe{probe};
    };
    Random random(4);
    Image<Complex> sample(layout.object.shape);
    for (Complex& value : sample.values) value = Complex(std::polar(random.between(0.7, 1), random.between(-0.5, 0.5)));
    std::vector<float> amplitudes = reference::modelled_amplitudes(layout, {sample, beam(3)});
    for (float& amplitude : amplitudes)
        if (random.uniform() < 0.1) amplitude = -1;

    const auto backend = backends::open("cpu");
    const auto stages = backend->make_stages(layout, {1U << 30U});
    stages->set_amplitudes(0, amplitudes);
    stages->set_estimate({Image<Complex>(sample.shape, 1), beam(2.7)});
    for (int i = 0; i < 120; ++i) {
        stages->extrapolate(std::min(0.9F, static_cast<float>(i) / static_cast<float>(i + 3)));
        stages->update_exit_waves({.poisson_floor = 0.3F, .stores = !one_pass, .corrects_probe = one_pass});
        stages->update_object(constraints);
        stages->update_probe(constraints);
    }
    const std::vector<double> residuals = stages->take_residuals();
    return residuals.back() / residuals.front();
}

// Without the term U of Stages::update_probe, one pass diverges here.
TEST_CASE("one pass over a masked raster converges as two passes do, within bounds too") {
    const Constraints constraints = GENERATE(Constraints{}, Constraints{.least_amplitude = 0.7F, .most_amplitude = 1});
    const double left = residual_left(true, constraints);
    CHECK(left < 1e-3);
    CHECK(left < 2 * residual_left(false, constraints));
}

}  // namespace
}  // namespace ptycho
