#pragma once

#include "model/tile.hpp"

namespace ptycho {

/// Moves the tile's object by any number of pixels, and not its probe or its positions.
void shift_object(Tile& tile, Point by_px);

}  // namespace ptycho
