#pragma once

#include <functional>
#include <string>
#include <vector>

#include "partition/plan.hpp"
#include "solver/job.hpp"
#include "solver/quality.hpp"
#include "solver/recipe.hpp"
#include "stitch/tile.hpp"

namespace ptycho {

/// Rank 0 plans, and all ranks get the plan. Collective.
Plan share_plan(const Job& job);

/// What a subset starts from.
struct Seed {
    Image<Complex> object;  ///< over the region of its frames; empty for 1 everywhere
    Probe probe;
    std::vector<Point> positions_px;  ///< empty for the recorded ones
};

struct Solution {
    Tile tile;
    std::vector<double> error;  ///< per iteration: the residual over the counts
    Quality quality;            ///< of the final tile, on the subset's frames
};

/// One pass over some of a plan's subsets.
struct Round {
    std::string activity;
    std::vector<std::uint32_t> subsets;
    /// With no phases, the seeds are only measured, on each subset's own frames, and no tile comes back.
    Recipe recipe;
    std::function<Seed(const FrameList& frames)> seed;  ///< called on rank 0
};

/// Solves the round's subsets wave by wave, each on its rank. Rank 0 gets the solutions, in the round's order.
/// Collective.
std::vector<Solution> run_round(const Job& job, const Plan& plan, const Round& round);

}  // namespace ptycho
