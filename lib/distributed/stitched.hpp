#pragma once

#include "distributed/context.hpp"
#include "distributed/reconstruction.hpp"

namespace ptycho {

/// Solves the plan's subsets apart, solves again those that failed, and joins them, with any joint rounds. Collective.
Reconstruction solve_stitched(const SolveContext& context);

}  // namespace ptycho
