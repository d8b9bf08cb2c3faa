#pragma once

#include "distributed/context.hpp"
#include "distributed/reconstruction.hpp"

namespace ptycho {

/// Throws a DeviceError if a node cannot hold its ranks' frames. Collective.
void require_host_memory(const Job& job);

/// One solve across all ranks, each of which holds its own frames and the object under them. A rank that fails in
/// mid-solve throws alone, and must then abort the job. Collective.
Reconstruction solve_coupled(const SolveContext& context);

}  // namespace ptycho
