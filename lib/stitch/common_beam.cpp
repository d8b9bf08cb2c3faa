#include "stitch/common_beam.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/plane.hpp"
#include "optics/modes.hpp"
#include "stitch/network.hpp"
#include "stitch/region_index.hpp"

namespace ptycho {
namespace {

Point middle_of(Shape shape) { return {shape.rows / 2.0, shape.columns / 2.0}; }

/// Shapes that give the same variation with weights that are orthonormal over the frames.
Probe whitened_shapes(Beam beam) {
    const std::size_t count = beam.shapes.size();
    Probe whitened(count, Image<Complex>(beam.shapes.front().shape));
    for (std::size_t k = 0; k < count; ++k) {
        const auto product = [&](std::size_t l) {
            double sum = 0;
            for (std::size_t at = 0; at < beam.weights.size(); at += count)
                sum += beam.weights[at + k] * beam.weights[at + l];
            return sum;
        };
        const double own = product(k);
        for (std::size_t l = k; l < count && own > 0; ++l) {
            const double shared = product(l);
            add(whitened[k], beam.shapes[l], static_cast<float>(shared / std::sqrt(own)));
            for (std::size_t at = 0; l > k && at < beam.weights.size(); at += count)
                beam.weights[at + l] -= static_cast<float>(shared / own) * beam.weights[at + k];
        }
    }
    return whitened;
}

}  // namespace

void apply_slope(Image<Complex>& image, Point slope, Point origin_px) {
    for_each_pixel(image.shape, [&](int r, int c) {
        image(r, c) *= static_cast<float>(std::exp(slope.dot(Point{1.0 * r, 1.0 * c} - origin_px)));
    });
}

void make_up_for_slope(Probe& probe, Beam& beam, std::span<const Point> corners_px, Point slope, Point origin_px) {
    const Point middle = middle_of(probe.front().shape);
    for (Probe* planes : {&probe, &beam.shapes})
        for (auto& plane : *planes) apply_slope(plane, slope * -1, middle);
    for (std::size_t j = 0; j < corners_px.size(); ++j)
        beam.flux[j] *= static_cast<float>(std::exp(-2 * slope.dot(corners_px[j] + middle - origin_px)));
}

void align_slope(Tile& tile, const Probe& common, std::span<const Point> recorded_px) {
    const Image<Complex> own = total_amplitude(tile.estimate.probe);
    const Image<Complex> wanted = total_amplitude(common);
    PlaneFit fit;
    for_each_pixel(own.shape, [&](int r, int c) {
        if (const double level = wanted(r, c).real(); level > 0)
            fit.add({1.0 * r, 1.0 * c}, own(r, c).real() / level - 1, level * level);
    });
    const Point slope = fit.plane().slope;
    const Point middle = middle_of(tile.region.shape);
    // A probe that is unlike the common one says nothing of it.
    if (std::abs(slope.row) * middle.row + std::abs(slope.column) * middle.column > 2) return;
    std::vector<Point> corners_px;
    corners_px.reserve(tile.frames.size());
    for (const auto j : tile.frames)
        corners_px.push_back(recorded_px[j] - Point{1.0 * tile.region.row, 1.0 * tile.region.column});
    apply_slope(tile.estimate.object, slope, middle);
    make_up_for_slope(tile.estimate.probe, tile.beam, corners_px, slope, middle);
}

void agree_on_flux(TileStore& tiles) {
    std::vector<Pairing> pairings;
    for (const auto& [a, b] : meeting_pairs(tiles.regions())) {
        Pairing pairing{a, b};
        for (const auto& [i, j] : shared_frames(tiles[a], tiles[b]))
            pairing.difference +=
                (std::log(tiles[b].flux[j] / tiles[a].flux[i]) - pairing.difference) / ++pairing.weight;
        if (pairing.weight > 0) pairings.push_back(pairing);
    }
    const auto logarithms = solve_differences(tiles.size(), pairings, 1e-9);
    for (std::size_t k = 0; k < tiles.size(); ++k)
        tiles.change(k, [factor = static_cast<float>(std::exp(logarithms[k]))](Tile& tile) {
            for (float& flux : tile.beam.flux) flux *= factor;
            for (float& light : tile.illumination.values) light *= factor;
            scale(tile.estimate.object, 1 / std::sqrt(factor));
        });
}

Beam common_beam(const TileStore& tiles) {
    Beam common;
    std::size_t count = 0;
    double frames = 0;
    for (std::size_t k = 0; k < tiles.size(); ++k) {
        const Beam own = tiles.beam(k);
        if (k == 0) common.background = own.background;
        for (std::size_t i = 0; i < own.background.values.size(); ++i)
            common.background.values[i] +=
                (own.background.values[i] - common.background.values[i]) / static_cast<float>(k + 1);
        count = own.shapes.size();
        if (count == 0) continue;
        // A singular value decomposition that takes one tile at a time, and keeps a few vectors more than it needs.
        std::ranges::move(whitened_shapes(own), std::back_inserter(common.shapes));
        orthogonalise(common.shapes, Mixing::real);
        common.shapes.resize(std::min(common.shapes.size(), 2 * count));
        frames += static_cast<double>(tiles[k].frames.size());
    }
    common.shapes.resize(count);
    if (count > 0) scale(common.shapes, static_cast<float>(1 / std::sqrt(frames)));
    if (count > 0 && power(common.shapes.back()) == 0) common.shapes = tiles.beam(0).shapes;  // nothing was fitted
    return common;
}

std::vector<float> common_weights(const TileStore& tiles, std::size_t k, const Probe& probe, const Probe& shapes) {
    const Beam own = tiles.beam(k);
    Image<Complex> offset = tiles.probe(k).front();
    add(offset, probe.front(), -1);
    std::vector<float> weights(own.weights.size());
    const std::size_t count = shapes.size();
    for (std::size_t to = 0; to < count; ++to) {
        const auto part_of = [&](const Image<Complex>& plane) {
            return static_cast<float>(overlap_of(shapes[to], plane).real() / power(shapes[to]));
        };
        const float mean = part_of(offset);
        for (std::size_t at = 0; at < weights.size(); at += count) weights[at + to] = mean;
        for (std::size_t from = 0; from < count; ++from) {
            const float part = part_of(own.shapes[from]);
            for (std::size_t at = 0; at < weights.size(); at += count)
                weights[at + to] += part * own.weights[at + from];
        }
    }
    return weights;
}

}  // namespace ptycho
