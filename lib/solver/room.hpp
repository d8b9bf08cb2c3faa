#pragma once

#include "solver/job.hpp"
#include "stitch/tile_store.hpp"

/// What rank 0 needs to join the subsets' answers.
namespace ptycho {

/// For one store of tiles. A joint round has two: the one that it starts from, and the one that it fills.
TileRoom tile_room(const Job& job);

/// Throws if rank 0's memory or the result's disk is too small. Finding that out after the solve would lose it.
void require_room_to_stitch(const Job& job, const Plan& plan);

}  // namespace ptycho
