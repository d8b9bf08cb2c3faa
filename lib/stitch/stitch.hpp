#pragma once

#include <vector>

#include "stitch/tile.hpp"

namespace ptycho {

/// Brings the tiles to a common shift, ramp, scale and phase, and joins them into one tile of the given shape with
/// one probe. The object's lit part gets an RMS amplitude of 1 and a mean phase of 0; the modes are orthogonal.
Tile stitch(std::vector<Tile> tiles, Shape whole);

}  // namespace ptycho
