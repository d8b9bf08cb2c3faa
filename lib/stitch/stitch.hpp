#pragma once

#include <vector>

#include "stitch/mosaic.hpp"
#include "stitch/overlaps.hpp"

namespace ptycho {

struct Stitched {
    Mosaic mosaic;
    std::vector<Overlap> overlaps;
};

/// Brings the tiles to the common probe's shift, ramp and scale and to agreement with each other, and joins them.
Stitched stitch(TileStore tiles, const Probe& common);

}  // namespace ptycho
