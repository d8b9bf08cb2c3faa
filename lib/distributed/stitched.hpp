#pragma once

#include "distributed/reconstruction.hpp"
#include "start/initial_guess.hpp"

namespace ptycho {

/// Solves the plan's subsets apart, solves again those that failed, and joins them, with any joint rounds. Rank 0's
/// outcome gets the answer. Collective.
void solve_and_stitch(const Job& job, const Plan& plan, const Start& start, Outcome& outcome);

}  // namespace ptycho
