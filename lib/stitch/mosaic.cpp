#include "stitch/mosaic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "optics/modes.hpp"
#include "stitch/common_beam.hpp"

namespace ptycho {
namespace {

/// Never quite zero, so that a pixel that one tile alone has is that tile's.
float blend_weight(double light, double peak) { return static_cast<float>(trust(light / peak + 1e-7)); }

}  // namespace

Mosaic::Mosaic(TileStore tiles, Probe common)
    : probe(std::move(common)),
      tiles_(std::move(tiles)),
      index_(tiles_.regions()),
      peak_(tiles_.peak_illumination()),
      slices_(tiles_.slices()) {
    beam = common_beam(tiles_);
    if (!tiles_[0].frames.empty()) blend_frames();
}

Patch Mosaic::patch(Region region) const {
    const bool lone = tiles_.size() == 1 && intersection(tiles_[0].region, region) == region;
    Patch made = lone ? tiles_.patch(0, region) : blend(region);
    if (log_gain_)
        for_each_pixel_in(region, [&](int r, int c) {
            const auto gain = static_cast<float>(std::exp(log_gain_->at({1.0 * r, 1.0 * c})));
            made.object.values[region.index(r, c)] *= gain;
            made.illumination.values[region.index(r, c)] /= gain * gain;
        });
    if (finish_) finish_->apply(made);
    return made;
}

bool Mosaic::sparse(Region region) const {
    std::size_t pixels = 0;
    for (const Region tile : tiles_.regions()) pixels += intersection(tile, region).shape.size();
    return 2 * pixels < region.shape.size();
}

Complex Mosaic::unlit() const {
    return finish_ && finish_->constraints.bounds_object() ? finish_->constraints.bounded(1) : 1;
}

std::vector<Region> Mosaic::runs_of_blocks(Region region, std::size_t most_pixels) const {
    std::set<std::pair<int, int>> corners;
    for (const auto k : index_.meeting(region)) {
        const Region part = intersection(tiles_[k].region, region);
        for (int r = part.row - (part.row - region.row) % block_side; r < part.end_row(); r += block_side)
            for (int c = part.column - (part.column - region.column) % block_side; c < part.end_column();
                 c += block_side)
                corners.emplace(r, c);
    }
    std::vector<Region> runs;
    for (const auto& [row, column] : corners) {
        const Region block = intersection({row, column, {block_side, block_side}}, region);
        if (!runs.empty() && runs.back().row == row && runs.back().end_column() == column &&
            runs.back().shape.size() < most_pixels)
            runs.back().shape.columns += block.shape.columns;
        else
            runs.push_back(block);
    }
    return runs;
}

void Mosaic::for_each_part(Region region, const std::function<void(const Patch&)>& visit) const {
    const std::size_t pixels = std::clamp<std::size_t>(tiles_[0].region.shape.size(), 1 << 15, 1 << 24);
    if (sparse(region)) {
        for (const Region run : runs_of_blocks(region, pixels)) visit(patch(run));
        return;
    }
    const auto rows = static_cast<int>(divide_up<std::size_t>(pixels, region.shape.columns));
    for (int row = region.row; row < region.end_row(); row += rows)
        visit(patch({row, region.column, {std::min(rows, region.end_row() - row), region.shape.columns}}));
}

Point Mosaic::amplitude_slope(Region region) const {
    std::vector<std::pair<Point, double>> samples;
    const int step = 1 + static_cast<int>(std::sqrt(region.shape.size()) / 400);
    for_each_part(region, [&](const Patch& part) {
        for_each_pixel_in(part.region, [&](int r, int c) {
            const std::size_t i = part.region.index(r, c);
            if (r % step == 0 && c % step == 0 && part.illumination.values[i] > 0.3 * peak_)
                samples.emplace_back(Point{1.0 * r, 1.0 * c}, std::log(std::abs(part.object.values[i]) + 1e-6));
        });
    });
    // From least squares, through ever narrower weights, to the plane that most pixels lie on.
    Plane plane;
    for (int round = 0; round < 60; ++round) {
        const double width = round == 0 ? 1e3 : std::max(0.3 * std::pow(0.9, round), 0.015);
        PlaneFit fit;
        for (const auto& [at, value] : samples)
            fit.add(at, value, std::exp(-0.5 * std::pow((value - plane.at(at)) / width, 2)));
        plane = fit.plane();
    }
    return plane.slope;
}

void Mosaic::level_flux(Region region, std::span<const Point> corners_px, bool may_slope) {
    Plane gain{Bounds(corners_px).low + Bounds(corners_px).extent() * 0.5, 0, {}};
    if (may_slope) {
        PlaneFit fit;
        for (std::size_t j = 0; j < corners_px.size(); ++j) fit.add(corners_px[j], std::log(beam.flux[j]));
        const Plane trend = fit.plane();
        const Point for_steady_flux = trend.slope * 0.5;
        const Point further = amplitude_slope(region) * -1 - for_steady_flux;
        double scatter = 0;
        double needed = 1e-30;
        for (std::size_t j = 0; j < corners_px.size(); ++j) {
            scatter += std::pow(std::log(beam.flux[j]) - trend.at(corners_px[j]), 2);
            needed += std::pow(2 * further.dot(corners_px[j] - trend.centre), 2);
        }
        gain.slope = for_steady_flux + further * std::min(1.0, std::sqrt(scatter / needed));
        make_up_for_slope(probe, beam, corners_px, gain.slope, gain.centre);
    }
    const double mean =
        std::accumulate(beam.flux.begin(), beam.flux.end(), 0.0) / static_cast<double>(beam.flux.size());
    for (float& flux : beam.flux) flux /= static_cast<float>(mean);
    if (may_slope) {
        scale(probe, static_cast<float>(std::sqrt(mean)));
        scale(beam.shapes, static_cast<float>(std::sqrt(mean)));
    } else {
        gain.level = std::log(mean) / 2;
    }
    log_gain_ = gain;
}

void Mosaic::normalise(Region region, bool rescale, const Constraints& constraints) {
    std::complex<double> sum = 0;
    double squares = 0;
    double total = 0;
    for_each_part(region, [&](const Patch& part) {
        for (std::size_t i = 0; i < part.object.values.size(); ++i) {
            const double light = part.illumination.values[i];
            sum += light * std::complex<double>(part.object.values[i]);
            squares += light * std::norm(part.object.values[i]);
            total += light;
        }
    });
    const auto level = static_cast<float>(rescale ? std::sqrt(squares / total) : 1);
    finish_ = {Complex(std::polar(1.0 / level, -std::arg(sum))), level * level, constraints};
    scale(probe, level);
    scale(beam.shapes, level);
}

void Mosaic::Finish::apply(Patch& patch) const {
    auto& object = patch.object.values;
    auto& illumination = patch.illumination.values;
    for (std::size_t i = 0; i < object.size(); ++i) {
        object[i] = illumination[i] > 0 ? object[i] * object_factor : 1;
        for (Image<Complex>& slice : patch.downstream) slice.values[i] = illumination[i] > 0 ? slice.values[i] : 1;
        illumination[i] *= light_factor;
    }
    if (constraints.bounds_object())
        for (Complex& value : object) value = constraints.bounded(value);
}

Patch Mosaic::blend(Region region) const {
    Patch made{region, Image<Complex>(region.shape), Image<float>(region.shape)};
    Image<float> weights(region.shape);
    made.downstream.assign(slices_ - 1, made.object);
    auto& object = made.object.values;
    for (const auto k : index_.meeting(region)) {
        const Patch part = tiles_.patch(k, intersection(region, tiles_[k].region));
        for_each_pixel_in(part.region, [&](int r, int c) {
            const std::size_t i = region.index(r, c);
            const std::size_t j = part.region.index(r, c);
            const float light = part.illumination.values[j];
            const float weight = blend_weight(light, peak_);
            object[i] += weight * part.object.values[j];
            for (std::size_t s = 0; s + 1 < slices_; ++s)
                made.downstream[s].values[i] += weight * part.downstream[s].values[j];
            weights.values[i] += weight;
            // Tiles share frames, so their light does not add up.
            made.illumination.values[i] = std::max(made.illumination.values[i], light);
        });
    }
    const auto divide = [&](Image<Complex>& sums) {
        for (std::size_t i = 0; i < object.size(); ++i)
            sums.values[i] = weights.values[i] > 0 ? sums.values[i] / weights.values[i] : 1;
    };
    divide(made.object);
    std::ranges::for_each(made.downstream, divide);
    return made;
}

// A shared frame's values are weighted as the object under the middle of its window is, where that is known.
void Mosaic::blend_frames() {
    std::size_t count = 0;
    for (std::size_t k = 0; k < tiles_.size(); ++k) count = std::max(count, tiles_[k].frames.back() + 1UL);
    const std::size_t shapes = beam.shapes.size();
    positions_px.resize(tiles_[0].positions_px.empty() ? 0 : count);
    beam.flux.resize(tiles_[0].flux.empty() ? 0 : count);
    beam.weights.resize(count * shapes);
    std::vector<double> totals(count);
    const Shape frame = probe.front().shape;
    for (std::size_t k = 0; k < tiles_.size(); ++k) {
        const TileFacts& tile = tiles_[k];
        const Image<float> light = tiles_.patch(k, tile.region).illumination;
        const std::vector<float> weights = common_weights(tiles_, k, probe, beam.shapes);
        for (std::size_t i = 0; i < tile.frames.size(); ++i) {
            const std::size_t j = tile.frames[i];
            double weight = 1;
            if (!positions_px.empty()) {
                const Window at = window_at(tile.positions_px[i], tile.region);
                weight = blend_weight(light(std::clamp(at.row + frame.rows / 2, 0, light.shape.rows - 1),
                                            std::clamp(at.column + frame.columns / 2, 0, light.shape.columns - 1)),
                                      peak_);
            }
            const double share = weight / (totals[j] += weight);
            const auto approach = [&](float& mean, float value) { mean += static_cast<float>(share) * (value - mean); };
            if (!positions_px.empty())
                positions_px[j] = positions_px[j] + (tile.positions_px[i] - positions_px[j]) * share;
            if (!beam.flux.empty()) approach(beam.flux[j], tile.flux[i]);
            for (std::size_t s = 0; s < shapes; ++s) approach(beam.weights[j * shapes + s], weights[i * shapes + s]);
        }
    }
}

}  // namespace ptycho
