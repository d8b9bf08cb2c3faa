#include <cmath>
#include <limits>

#include "catch.hpp"
#include "core/packing.hpp"
#include "picture/panels.hpp"
#include "picture/preview.hpp"

namespace ptycho {
namespace {

Bounds scan_of_side(double side_px) {
    Bounds corners_px(Point{0, 0});
    corners_px.include({side_px, side_px});
    return corners_px;
}

/// Evenly lit columns of one object, times a factor that the probe makes up for.
Tile strip_of_object(int first_column, int columns, Complex factor) {
    Tile tile{{0, first_column, {48, columns}}, {}, Image<float>({48, columns}, 1 / std::norm(factor))};
    tile.model.probe = Probe(1, Image<Complex>({8, 8}, 1));
    tile.model.object = Image<Complex>(tile.region.shape);
    for_each_pixel(tile.region.shape, [&](int r, int c) {
        const auto x = static_cast<float>(first_column + c);
        tile.model.object(r, c) = factor * std::polar(1 + 0.01F * x, 0.03F * x + 0.01F * static_cast<float>(r));
    });
    return tile;
}

/// Of the amplitude and the phase, at the middle of the object's left and right quarter.
std::vector<int> spot_levels(const Canvas& canvas) {
    std::vector<int> levels;
    for (const int column : {176, 496, 832, 1152}) {
        const Colour colour = canvas(400, column);
        levels.push_back(colour == blank ? -1 : colour.red);
    }
    return levels;
}

TEST_CASE("a preview joins subsets of any phase offset and scale, and leaves the rest blank") {
    const Bounds corners_px = scan_of_side(40);
    Preview whole(corners_px, {1e-8, 1e-8});
    CHECK(spot_levels(whole.draw("")) == std::vector{-1, -1, -1, -1});
    whole.put(0, glimpse_of(strip_of_object(0, 48, 1), corners_px));
    const std::vector<int> expected = spot_levels(whole.draw(""));

    Preview parts(corners_px, {1e-8, 1e-8});
    parts.put(0, glimpse_of(strip_of_object(0, 28, {0, 3}), corners_px));
    parts.put(1, glimpse_of(strip_of_object(20, 28, std::numeric_limits<float>::quiet_NaN()), corners_px));
    const std::vector<int> half = spot_levels(parts.draw("1 of 2"));
    CHECK((half[0] > 0 && half[1] == -1 && half[2] > 0 && half[3] == -1));

    Glimpse sent = glimpse_of(strip_of_object(20, 28, -0.5F), corners_px);
    Packer packer;
    serialise(packer, sent);
    Unpacker unpacker(packer.bytes);
    Glimpse received;
    serialise(unpacker, received);
    parts.put(1, received);
    const std::vector<int> found = spot_levels(parts.draw("2 of 2"));
    for (std::size_t i = 0; i < found.size(); ++i) CHECK(std::abs(found[i] - expected[i]) <= 1);  // rounding to 8 bits
}

TEST_CASE("a glimpse holds only the bins that its tile reaches") {
    const Tile tile = strip_of_object(0, 48, 1);
    CHECK(glimpse_of(tile, scan_of_side(10 * panel_side - 1)).bins == Region{0, 0, {4, 4}});
    const Glimpse between_samples = glimpse_of(tile, scan_of_side(1e6));
    CHECK(between_samples.object.values.empty());
    Preview preview(scan_of_side(1e6), {1e-8, 1e-8});
    preview.put(7, between_samples);
    CHECK(spot_levels(preview.draw("")) == std::vector{-1, -1, -1, -1});
}

}  // namespace
}  // namespace ptycho
