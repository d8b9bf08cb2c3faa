#pragma once

#include <vector>

#include "core/overlap.hpp"
#include "stitch/tile.hpp"

namespace ptycho {

/// Finds the shifts, phase ramps and phases that make all overlaps agree best, for all tiles at once, and applies
/// them. The tiles' probes must already match.
std::vector<Overlap> reconcile(std::vector<Tile>& tiles);

double peak_illumination(const std::vector<Tile>& tiles);

}  // namespace ptycho
