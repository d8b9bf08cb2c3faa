#pragma once

#include "job/job.hpp"
#include "stitch/tile_store.hpp"

/// What rank 0 needs to keep and join the subsets' results.
namespace ptycho {

/// For one store of tiles. A joint round has two: the one that it starts from, and the one that it fills.
TileCapacity tile_capacity(const Job& job);

/// Throws if rank 0's memory, the result's disk or the checkpoint's is too small. Finding that out after the solve
/// would lose it. Returns whether there is also room for the solves' states.
bool require_capacity(const Job& job);

}  // namespace ptycho
