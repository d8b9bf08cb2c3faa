#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "stitch/region_index.hpp"
#include "stitch/tile_store.hpp"

namespace ptycho {

/// The whole that some agreeing tiles make. Its object is never held: any part is blended when it is asked for, and a
/// pixel has the same bits in every part.
class Mosaic {
public:
    Probe probe;
    std::vector<Point> positions_px;  ///< of every frame; empty unless they were refined

    Mosaic() = default;
    Mosaic(TileStore tiles, Probe common);

    /// Where no tile lies, the object is 1.
    [[nodiscard]] Patch patch(Region region) const;
    /// Goes down the region in bands of whole rows, each about as large as a tile.
    void for_each_band(Region region, const std::function<void(const Patch&)>& visit) const;

    /// Gives the region's lit part a mean phase of 0 and, with `rescale`, an RMS amplitude of 1, which the probe makes
    /// up for. Unlit pixels become 1, and then all are bounded. To be called once.
    void normalise(Region region, bool rescale, const Constraints& constraints);

private:
    struct Finish {
        Complex object_factor;
        float light_factor = 1;
        Constraints constraints;

        void apply(Patch& patch) const;
    };

    [[nodiscard]] Patch blend(Region region) const;
    void blend_positions();

    TileStore tiles_;
    RegionIndex index_;
    double peak_ = 0;
    std::optional<Finish> finish_;
};

}  // namespace ptycho
