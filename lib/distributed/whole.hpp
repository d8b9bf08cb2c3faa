#pragma once

#include "distributed/reconstruction.hpp"
#include "job/job.hpp"

namespace ptycho {

/// Normalises the outcome's whole, and imposes the job's limits on it. For rank 0.
void finish_whole(const Job& job, Outcome& outcome);

/// Makes the outcome's whole, normalised and ready to save, of tiles that already agree, as those of one coupled solve
/// do. For rank 0.
void join_agreeing(const Job& job, TileStore tiles, Outcome& outcome);

}  // namespace ptycho
