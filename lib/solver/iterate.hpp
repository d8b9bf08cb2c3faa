#pragma once

#include <functional>
#include <vector>

#include "solver/beam_fit.hpp"
#include "solver/position_refinement.hpp"
#include "solver/schedule.hpp"

namespace ptycho {

/// How far a solve has come in its schedule.
struct IterationState {
    std::size_t step = 0;
    int in_step = 0;
    int done = 0;
    std::vector<double> residuals;  ///< per iteration; with a coupling, of all ranks together
    std::vector<double> later;      ///< this rank's own, of the iterations since, if they were taken from the Stages
};

/// What is fitted on the host, beside object and probe. Either may be null.
struct Unknowns {
    PositionRefinement* positions = nullptr;
    BeamFit* beam = nullptr;
};

/// Follows the schedule from the estimate just set, or from the saved fields that go with `state`. The windows follow
/// the positions, if those are refined. `after_each` is told how many iterations are done. The run ends early if a
/// residual is not finite, and then so is the last of `state.residuals`.
void iterate(Stages& stages, const Schedule& schedule, Unknowns unknowns, IterationState& state,
             const std::function<void(int done)>& after_each, Coupling* coupling = nullptr);

/// Moves the residuals that the Stages hold to `state.later`.
void collect_residuals(Stages& stages, IterationState& state);

/// Whether its iterations depend on the exit waves.
bool reflects(const ScheduleStep& phase);

/// The sum of squared amplitude errors of the object and probe as they stand.
double estimate_residual(Stages& stages);

}  // namespace ptycho
