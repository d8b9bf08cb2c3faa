#pragma once

#include <vector>

#include "partition/plan.hpp"
#include "solver/job.hpp"
#include "stitch/tile.hpp"

namespace ptycho {

/// Rank 0 plans, and all ranks get the plan. Collective.
Plan share_plan(const Job& job);

struct Solution {
    Tile tile;
    std::vector<double> error;  ///< per iteration: the residual over the counts
    double misfit = 0;          ///< of the final tile, on the subset's frames
};

/// Solves the subsets wave by wave. Rank 0 gets the solutions, in the plan's order. Collective.
std::vector<Solution> solve_subsets(const Job& job, const Plan& plan, const Probe& first_probe);

/// The misfit over all frames of rank 0's model of the whole scan, for rank 0. Collective.
double whole_misfit(const Job& job, const Plan& plan, const Model& whole);

}  // namespace ptycho
