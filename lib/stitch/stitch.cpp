#include "stitch/stitch.hpp"

#include <algorithm>
#include <cmath>

#include "stitch/align.hpp"
#include "stitch/modes.hpp"

namespace ptycho {
namespace {

/// Never quite zero, so that a pixel that one tile alone has is that tile's.
float blend_weight(double light, double peak) { return static_cast<float>(trust(light / peak + 1e-7)); }

void blend_objects(const std::vector<Tile>& tiles, double peak, Tile& whole) {
    Image<float> weights(whole.region.shape);
    auto& object = whole.model.object.values;
    for (const Tile& tile : tiles) {
        for_each_pixel_in(intersection(whole.region, tile.region), [&](int r, int c) {
            const std::size_t i = whole.region.index(r, c);
            const std::size_t j = tile.region.index(r, c);
            const float light = tile.illumination.values[j];
            object[i] += blend_weight(light, peak) * tile.model.object.values[j];
            weights.values[i] += blend_weight(light, peak);
            // Tiles share frames, so their light does not add up.
            whole.illumination.values[i] = std::max(whole.illumination.values[i], light);
        });
    }
    for (std::size_t i = 0; i < object.size(); ++i)
        object[i] = weights.values[i] > 0 ? object[i] / weights.values[i] : 1;
}

/// A shared frame's position is weighted as the object under the middle of its window is.
void blend_positions(const std::vector<Tile>& tiles, double peak, Tile& whole) {
    std::size_t count = 0;
    for (const Tile& tile : tiles) count = std::max<std::size_t>(count, tile.frames.back() + 1);
    whole.positions_px.resize(count);
    std::vector<double> weights(count);
    const Shape frame = whole.model.probe.front().shape;
    for (const Tile& tile : tiles) {
        for (std::size_t j = 0; j < tile.frames.size(); ++j) {
            const Window at = window_at(tile.positions_px[j], tile.region);
            const Shape shape = tile.region.shape;
            const double weight =
                blend_weight(tile.illumination(std::clamp(at.row + frame.rows / 2, 0, shape.rows - 1),
                                               std::clamp(at.column + frame.columns / 2, 0, shape.columns - 1)),
                             peak);
            Point& mean = whole.positions_px[tile.frames[j]];
            mean = mean + (tile.positions_px[j] - mean) * (weight / (weights[tile.frames[j]] += weight));
        }
    }
}

}  // namespace

Stitched stitch(std::vector<Tile> tiles, const Probe& common, Region whole) {
    for (Tile& tile : tiles)
        if (tile.model.probe != common) align(tile, common);
    auto overlaps = reconcile(tiles);
    return {blend(tiles, common, whole), std::move(overlaps)};
}

Tile blend(const std::vector<Tile>& tiles, const Probe& common, Region region) {
    Tile whole{region, {Image<Complex>(region.shape), common}, Image<float>(region.shape)};
    const double peak = peak_illumination(tiles);
    blend_objects(tiles, peak, whole);
    if (!tiles.front().positions_px.empty()) blend_positions(tiles, peak, whole);
    return whole;
}

void normalise(Tile& tile, bool rescale) {
    auto& object = tile.model.object.values;
    auto& illumination = tile.illumination.values;
    std::complex<double> sum = 0;
    double squares = 0;
    double total = 0;
    for (std::size_t i = 0; i < object.size(); ++i) {
        const double light = illumination[i];
        sum += light * std::complex<double>(object[i]);
        squares += light * std::norm(object[i]);
        total += light;
    }
    const auto level = static_cast<float>(rescale ? std::sqrt(squares / total) : 1);
    const Complex factor(std::polar(1.0 / level, -std::arg(sum)));
    for (std::size_t i = 0; i < object.size(); ++i) {
        object[i] = illumination[i] > 0 ? object[i] * factor : 1;
        illumination[i] *= level * level;
    }
    if (rescale) scale(tile.model.probe, level);
}

}  // namespace ptycho
