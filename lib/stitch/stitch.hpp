#pragma once

#include <vector>

#include "stitch/overlaps.hpp"

namespace ptycho {

struct Stitched {
    Tile whole;  ///< with a position for every frame, if they were refined
    std::vector<Overlap> overlaps;
};

/// Brings the tiles to the common probe's shift, ramp and scale and to agreement with each other, and joins them
/// into one tile over the region.
Stitched stitch(std::vector<Tile> tiles, const Probe& common, Region whole);

/// Joins tiles that agree.
Tile blend(const std::vector<Tile>& tiles, const Probe& common, Region region);

/// Gives the object's lit part a mean phase of 0 and, with `rescale`, an RMS amplitude of 1, which the probe makes up
/// for. Unlit pixels become 1.
void normalise(Tile& tile, bool rescale);

}  // namespace ptycho
