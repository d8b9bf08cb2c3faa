#include "stitch/align.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "fourier/shift.hpp"
#include "stitch/modes.hpp"

namespace ptycho {
namespace {

/// What was done to a probe to make it match the common one.
struct Gauge {
    Point shift_px;
    Point ramp_cycles_per_px;
    float scale = 1;
};

Gauge match(Probe& probe, const Probe& common) {
    Gauge gauge;
    gauge.shift_px = best_shift(total_amplitude(probe), total_amplitude(common));
    for (auto& mode : probe) mode = shifted(mode, gauge.shift_px);

    // The strongest mode of one probe may be a mixture of the other's, and the mixture shows only once the ramp is
    // right. The two are therefore found in turn.
    orthogonalise(probe);
    for (std::size_t round = 0; round < (probe.size() > 1 ? 3 : 1); ++round) {
        Image<Complex> product(common.front().shape);
        for (std::size_t m = 0; m < (round > 0 ? probe.size() : 1); ++m)
            for (std::size_t i = 0; i < product.values.size(); ++i)
                product.values[i] += common[m].values[i] * std::conj(probe[m].values[i]);
        const Point ramp = strongest_wave(product);
        gauge.ramp_cycles_per_px = gauge.ramp_cycles_per_px + ramp;
        for (auto& mode : probe) apply_ramp(mode, ramp, {});
        rotate_onto(probe, common);
    }

    gauge.scale = static_cast<float>(std::sqrt(power(common) / power(probe)));
    scale(probe, gauge.scale);
    return gauge;
}

/// The weighted mean of the probes that lie near the target, at their own mean shift, ramp and power: the target's
/// ramp would tilt the whole object.
Consensus gather_around(const std::vector<Tile>& tiles, const Probe& target) {
    Consensus found{Probe(target.size(), Image<Complex>(target.front().shape)),
                    std::vector(tiles.size(), std::numeric_limits<double>::infinity())};
    std::vector<Probe> probes(tiles.size());
    std::vector<Gauge> gauges(tiles.size());
    std::vector<double> weights(tiles.size());
    for (std::size_t k = 0; k < tiles.size(); ++k) {
        weights[k] = tiles[k].evidence;
        if (weights[k] <= 0) continue;
        gauges[k] = match(probes[k] = tiles[k].model.probe, target);
        found.distances[k] = distance(probes[k], target);
    }
    found.outlier_distance = std::max(0.2, 2.5 * weighted_median(found.distances, weights));
    for (std::size_t k = 0; k < tiles.size(); ++k)
        if (!(found.distances[k] <= found.outlier_distance)) weights[k] = 0;

    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    Gauge mean{.shift_px = {}, .ramp_cycles_per_px = {}, .scale = 0};
    for (std::size_t k = 0; k < tiles.size(); ++k) {
        if (weights[k] <= 0) continue;
        const double share = weights[k] / total;
        for (std::size_t m = 0; m < target.size(); ++m) add(found.probe[m], probes[k][m], static_cast<float>(share));
        mean = {mean.shift_px + gauges[k].shift_px * share,
                mean.ramp_cycles_per_px + gauges[k].ramp_cycles_per_px * share,
                mean.scale + gauges[k].scale * static_cast<float>(share)};
    }
    for (auto& mode : found.probe) {
        apply_ramp(mode, mean.ramp_cycles_per_px * -1, {});
        mode = shifted(mode, mean.shift_px * -1);
    }
    scale(found.probe, static_cast<float>(std::sqrt(power(target) / power(found.probe))) / mean.scale);
    orthogonalise(found.probe);
    return found;
}

}  // namespace

Consensus common_probe(const std::vector<Tile>& tiles) {
    Probe best = std::ranges::max_element(tiles, {}, &Tile::evidence)->model.probe;
    orthogonalise(best);
    // A first mean is a steadier target than any one probe.
    return gather_around(tiles, gather_around(tiles, best).probe);
}

void align(Tile& tile, const Probe& common) {
    const Gauge gauge = match(tile.model.probe, common);
    shift_object(tile, gauge.shift_px);
    apply_ramp(tile.model.object, gauge.ramp_cycles_per_px * -1, {});
    scale(tile.model.object, 1 / gauge.scale);
    for (float& light : tile.illumination.values) light *= gauge.scale * gauge.scale;
}

double weighted_median(const std::vector<double>& values, const std::vector<double>& weights) {
    FrameList order = first_frames(values.size());
    std::ranges::stable_sort(order, {}, [&](std::uint32_t k) { return values[k]; });
    double left = std::accumulate(weights.begin(), weights.end(), 0.0) / 2;
    return values[*std::ranges::find_if(order, [&](std::uint32_t k) { return (left -= weights[k]) <= 0; })];
}

}  // namespace ptycho
