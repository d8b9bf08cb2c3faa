#pragma once

#include "partition/plan.hpp"

namespace ptycho {

/// Halves each subset until its pieces fit its rank, so that what has been solved of the plan stays of use. A piece has
/// no frame that its subset lacked. The first piece keeps the subset's number, and the others come after all subsets.
/// Returns, for each subset of the new plan, the one of the old that it comes from. Throws a DeviceError if none fit.
FrameList split_to_fit(Plan& plan, ForwardModel model, std::span<const Point> positions_px,
                       std::span<const RankCapacity> ranks, const PlanSettings& settings);

}  // namespace ptycho
