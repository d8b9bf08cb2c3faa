#include "solver/subset_solver.hpp"

#include <algorithm>

namespace ptycho {

void transfer(Archive& archive, SubsetStart& start) {
    archive("object", start.object)("probe", start.probe)("positions_px", start.positions_px);
}

void transfer(Archive& archive, SubsetResult& result) {
    Tile& tile = result.tile;
    archive("region", tile.region)("object", tile.estimate.object)("probe", tile.estimate.probe);
    archive("illumination", tile.illumination)("frames", tile.frames)("positions_px", tile.positions_px);
    archive("evidence", tile.evidence)("error", result.error)("misfit_sums", result.misfit_sums);
}

void transfer(Archive& archive, SubsetSolver& solver) {
    IterationState& state = solver.state_;
    collect_residuals(solver.stages_, state);
    archive("step", state.step)("in_step", state.in_step)("done", state.done);
    archive("residuals", state.residuals)("later_residuals", state.later);
    if (solver.positions_) archive("positions", *solver.positions_);
}

SubsetSolver::SubsetSolver(const Schedule& schedule, const Layout& layout, Stages& stages,
                           std::span<const std::uint32_t> frames, const std::vector<Point>& recorded_px,
                           MisfitSums sums, SubsetStart start)
    : schedule_(schedule), layout_(layout), stages_(stages), frames_(frames), sums_(sums) {
    if (start.object.values.empty()) start.object = Image<Complex>(layout.object.shape, 1);
    stages.set_estimate({std::move(start.object), std::move(start.probe)},
                        std::ranges::any_of(schedule.steps, reflects));
    if (layout.model.margin_px > 0)
        positions_.emplace(layout, picked(recorded_px, frames), std::move(start.positions_px));
}

void SubsetSolver::run(const std::function<void()>& after_each) {
    iterate(
        stages_, schedule_, positions_ ? &*positions_ : nullptr, state_, [&](int /*done*/) { after_each(); },
        layout_.border.coupling);
}

SubsetResult SubsetSolver::result() {
    SubsetResult result{{}, state_.residuals, sums_};
    result.misfit_sums.residual = estimate_residual(stages_);
    if (!schedule_.steps.empty()) result.tile = tile();
    result.tile.evidence = result.misfit_sums.evidence();
    return result;
}

Tile SubsetSolver::tile() {
    FrameList ascending = first_frames(frames_.size());
    std::ranges::sort(ascending, {}, [&](std::uint32_t j) { return frames_[j]; });
    return {layout_.object, stages_.estimate(), stages_.illumination(),
            picked(FrameList(frames_.begin(), frames_.end()), ascending),
            positions_ ? picked(positions_->positions_px(), ascending) : std::vector<Point>{}};
}

}  // namespace ptycho
