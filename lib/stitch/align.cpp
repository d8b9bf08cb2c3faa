#include "stitch/align.hpp"

#include <cmath>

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

    Image<Complex> product = common.front();
    for (std::size_t i = 0; i < product.values.size(); ++i) product.values[i] *= std::conj(probe.front().values[i]);
    gauge.ramp_cycles_per_px = strongest_wave(product);
    for (auto& mode : probe) apply_ramp(mode, gauge.ramp_cycles_per_px, {});

    gauge.scale = static_cast<float>(std::sqrt(power(common) / power(probe)));
    scale(probe, gauge.scale);
    return gauge;
}

/// Changes the object so that, with the changed probe, it gives the frames that it gave before.
void follow(Tile& tile, const Gauge& gauge) {
    const Point whole{std::rint(gauge.shift_px.row), std::rint(gauge.shift_px.column)};
    tile.region.row += static_cast<int>(whole.row);
    tile.region.column += static_cast<int>(whole.column);
    Image<Complex>& object = tile.model.object;
    object = shifted(object, gauge.shift_px - whole);
    apply_ramp(object, gauge.ramp_cycles_per_px * -1, {});
    scale(object, 1 / gauge.scale);
    for (float& light : tile.illumination.values) light *= gauge.scale * gauge.scale;
}

/// The mean of probes, as the strongest modes of their incoherent sum. That needs no common phase, and no common
/// mixture of the modes.
class ProbeMean {
public:
    void add(const Probe& probe) {
        total_power_ += power(probe);
        ++count_;
        modes_.insert(modes_.end(), probe.begin(), probe.end());
        orthogonalise(modes_);
        modes_.resize(probe.size());
    }

    [[nodiscard]] Probe mean() const {
        Probe probe = modes_;
        scale(probe, static_cast<float>(std::sqrt(total_power_ / count_ / power(probe))));
        return probe;
    }

private:
    Probe modes_;
    double total_power_ = 0;
    int count_ = 0;
};

/// A first mean, formed around one tile's probe and then given the tiles' mean shift and ramp. It is a steadier target
/// than that one probe, whose own ramp would tilt the whole object.
Probe common_probe(const std::vector<Tile>& tiles) {
    ProbeMean sum;
    Gauge back;
    const double share = 1 / static_cast<double>(tiles.size());
    for (const Tile& tile : tiles) {
        Probe probe = tile.model.probe;
        const Gauge gauge = match(probe, tiles.front().model.probe);
        sum.add(probe);
        back.shift_px = back.shift_px - gauge.shift_px * share;
        back.ramp_cycles_per_px = back.ramp_cycles_per_px - gauge.ramp_cycles_per_px * share;
    }
    Probe common = sum.mean();
    for (auto& mode : common) {
        apply_ramp(mode, back.ramp_cycles_per_px, {});
        mode = shifted(mode, back.shift_px);
    }
    return common;
}

}  // namespace

Probe align_by_probes(std::vector<Tile>& tiles) {
    for (Tile& tile : tiles) orthogonalise(tile.model.probe);
    const Probe common = common_probe(tiles);
    ProbeMean merged;
    for (Tile& tile : tiles) {
        follow(tile, match(tile.model.probe, common));
        merged.add(tile.model.probe);
    }
    return merged.mean();
}

}  // namespace ptycho
