#include "stitch/stitch.hpp"

#include <cmath>

#include "catch.hpp"
#include "core/random.hpp"
#include "fourier/shift.hpp"
#include "stitch/modes.hpp"

namespace ptycho {
namespace {

constexpr Shape frame{32, 40};

Complex sample_at(Point at) {
    return Complex(std::polar(1 + 0.2 * std::sin(0.31 * at.row), std::sin(0.23 * at.column) * std::cos(0.17 * at.row)));
}

Probe beam(int modes, Point shift = {}) {
    Probe probe(modes, Image<Complex>(frame));
    for_each_pixel(frame, [&](int r, int c) {
        const Point at = Point{r - 16.0, c - 20.0} - shift;
        const Complex main(std::polar(std::exp(-at.squared() / 30), 0.03 * at.squared()));
        for (int m = 0; m < modes; ++m) probe[m](r, c) = main * static_cast<float>(std::pow(0.2 * at.column, m));
    });
    return probe;
}

/// What a perfect solve might return: the truth under a gauge of its own.
Tile solved(Region region, int modes, Point shift, Point ramp, Complex factor) {
    Tile tile{region, {Image<Complex>(region.shape), beam(modes, shift)}, Image<float>(region.shape)};
    for_each_pixel(region.shape, [&](int r, int c) {
        tile.model.object(r, c) = sample_at(Point{1.0 * region.row + r, 1.0 * region.column + c} - shift) * factor;
        const int depth = std::min({r, c, region.shape.rows - 1 - r, region.shape.columns - 1 - c});
        tile.illumination(r, c) = std::min(1.0F, static_cast<float>(depth) / 24) / std::norm(factor);
    });
    apply_ramp(tile.model.object, ramp, {});
    for (auto& mode : tile.model.probe) apply_ramp(mode, ramp * -1, {});
    scale(tile.model.probe, 1.0F / factor);
    return tile;
}

TEST_CASE("stitching removes each tile's shift, ramp, scale and phase") {
    const int modes = GENERATE(1, 2);
    Random random(4);
    std::vector<Tile> tiles;
    for (int k = 0; k < 6; k += 2) {
        // Opposite gauges in pairs, so that the mean one, which stitching keeps, is the truth's.
        const Point shift{random.between(-2, 2), random.between(-2, 2)};
        const Point ramp{random.between(-0.01, 0.01), random.between(-0.01, 0.01)};
        for (const int i : {k, k + 1}) {
            const Complex factor(std::polar(random.between(0.5, 2), random.between(0, 6.3)));
            const double sign = i == k ? 1 : -1;
            tiles.push_back(solved({i / 3 * 50, i % 3 * 50, {100, 100}}, modes, shift * sign, ramp * sign, factor));
        }
    }
    const Tile whole = stitch(tiles, {150, 200});
    Image<Complex> ratio({110, 160});
    Complex level = 0;
    for_each_pixel(ratio.shape, [&](int r, int c) {
        ratio(r, c) = whole.model.object(r + 20, c + 20) / sample_at({r + 20.0, c + 20.0});
        level += ratio(r, c) / static_cast<float>(ratio.values.size());
    });
    double error = 0;
    for (const Complex value : ratio.values) error += std::norm(value / level - 1.0F);
    // What remains is ringing from the tiles' edges; a missed step leaves 0.1 or more.
    CHECK(std::sqrt(error / static_cast<double>(ratio.values.size())) < 0.01);
    const Probe truth = beam(modes);
    for (int m = 0; m < modes; ++m)
        CHECK(power(whole.model.probe.at(m)) * std::norm(level) == Approx(power(truth[m])).epsilon(0.01));
}

TEST_CASE("tiles that do not touch are all kept") {
    const Tile whole =
        stitch({solved({0, 0, {64, 64}}, 1, {}, {}, 1), solved({0, 100, {64, 64}}, 1, {}, {}, 2)}, {64, 164});
    CHECK(std::abs(whole.model.object(30, 130)) == Approx(std::abs(whole.model.object(30, 30))).epsilon(1e-3));
    CHECK(whole.model.object(30, 80) == Complex(1));
}

TEST_CASE("orthogonalising keeps the light and sorts the modes") {
    Probe probe = beam(3);
    std::swap(probe[0], probe[2]);
    const auto before = total_amplitude(probe);
    orthogonalise(probe);
    CHECK(total_amplitude(probe)(14, 23).real() == Approx(before(14, 23).real()));
    CHECK(power(probe[0]) > power(probe[1]));
    Complex overlap = 0;
    for_each_pixel(frame, [&](int r, int c) { overlap += std::conj(probe[0](r, c)) * probe[2](r, c); });
    CHECK(std::abs(overlap) < 1e-4);
}

}  // namespace
}  // namespace ptycho
