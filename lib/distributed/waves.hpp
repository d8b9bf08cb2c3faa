#pragma once

#include "distributed/round.hpp"
#include "job/job.hpp"

namespace ptycho {

/// Rank 0 plans, and all ranks get the plan. Collective.
Plan share_plan(const Job& job);

/// Each rank solves its subsets of the round one after the other, and reads the next meanwhile. No rank waits for
/// another's wave. Answers come from the checkpoint if it has them, and otherwise go into it. If the job is asked to
/// stop, all ranks save their work and throw. Collective.
void run_round(const Job& job, const Plan& plan, Round round, Usage& usage);

}  // namespace ptycho
