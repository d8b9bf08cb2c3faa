#pragma once

#include "distributed/reconstruction.hpp"
#include "start/initial_guess.hpp"

namespace ptycho {

/// Throws a DeviceError if a node cannot hold its ranks' frames. Collective.
void require_host_memory(const Job& job, const Plan& plan);

/// One solve across all ranks, each of which holds its own frames and the object under them. Rank 0's outcome gets
/// the answer. A rank that fails in mid-solve throws alone, and must then abort the job. Collective.
void solve_coupled(const Job& job, const Plan& plan, const Start& start, Outcome& outcome);

}  // namespace ptycho
