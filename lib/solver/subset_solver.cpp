#include "solver/subset_solver.hpp"

#include <algorithm>
#include <limits>

#include "optics/focus.hpp"
#include "solver/quiet_noise.hpp"

namespace ptycho {

namespace {

/// The photons that the sample would let through, were it as dark as where it hides the probe most. A part of the
/// probe that was seen only through an opaque edge is noise, however well its frames fit.
double light_through_probe(const Estimate& estimate, const Layout& layout) {
    constexpr Shape places{8, 8};
    const Shape frame = layout.model.frame;
    double inverses = 0;
    for_each_pixel(places, [&](int r, int c) {
        double transmitted = 1e-30;
        for (const Window& at : layout.windows)
            transmitted += std::norm(
                estimate.object(at.row + (2 * r + 1) * frame.rows / 16, at.column + (2 * c + 1) * frame.columns / 16));
        inverses += 1 / transmitted;
    });
    double photons = 0;
    for (const auto& mode : estimate.probe)
        for (const Complex value : mode.values) photons += std::norm(value);
    return photons * static_cast<double>(places.size()) / inverses;
}

}  // namespace

void transfer(Archive& archive, SubsetStart& start) {
    archive("object", start.object)("probe", start.probe)("positions_px", start.positions_px)("beam", start.beam)(
        "downstream", start.downstream);
}

void transfer(Archive& archive, SubsetResult& result) {
    archive("", result.tile)("error", result.error)("misfit_sums", result.misfit_sums)("frame_misfits",
                                                                                       result.frame_misfits);
}

void transfer(Archive& archive, SubsetSolver& solver) {
    IterationState& state = solver.state_;
    collect_residuals(solver.stages_, state);
    archive("step", state.step)("in_step", state.in_step)("done", state.done);
    archive("residuals", state.residuals)("later_residuals", state.later);
    if (solver.positions_) archive("positions", *solver.positions_);
    if (solver.beam_) archive("beam", *solver.beam_);
}

SubsetSolver::SubsetSolver(const Schedule& schedule, const Layout& layout, Stages& stages,
                           std::span<const std::uint32_t> frames, const std::vector<Point>& recorded_px,
                           const FrameSums& sums, SubsetStart start)
    : schedule_(schedule),
      layout_(layout),
      stages_(stages),
      frames_(frames),
      sums_(sums.misfit_sums(schedule.photon)),
      frame_counts_(sums.frame_counts()) {
    if (const ForwardModel& model = layout.model;
        model.flux || model.background || model.shapes > 0 || !start.left_out.empty())
        beam_.emplace(layout, start.times.empty() ? frames : start.times, start.probe, std::move(start.beam),
                      start.left_out);
    if (start.object.values.empty()) start.object = Image<Complex>(layout.object.shape, 1);
    if (start.object.shape != layout.object.shape) start.downstream = unstack(start.object, layout.model.slices);
    if (const int slices = layout.model.slices;
        slices > 1 && !schedule.steps.empty() && reflects(schedule.steps.front())) {
        start.downstream.assign(slices - 1, Image<Complex>(layout.object.shape, 1));
        start.probe = propagated(std::move(start.probe), layout.model.to_middle_px2());
        if (beam_) beam_->propagate_shapes(layout.model.to_middle_px2());
    } else if (slices > 1 && start.downstream.empty()) {
        start.downstream = equal_slices(start.object, slices);
    }
    stages.set_estimate({stacked(std::move(start.object), start.downstream), std::move(start.probe)},
                        std::ranges::any_of(schedule.steps, reflects));
    if (layout.model.margin_px > 0)
        positions_.emplace(layout, picked(recorded_px, frames), std::move(start.positions_px));
    if (positions_ && schedule.holds_position_map) positions_->hold_map();
}

void SubsetSolver::run(const std::function<void()>& after_each) {
    iterate(
        stages_, schedule_, {positions_ ? &*positions_ : nullptr, beam_ ? &*beam_ : nullptr}, state_,
        [&](int /*done*/) { after_each(); }, layout_.border.coupling);
}

SubsetResult SubsetSolver::result() {
    if (schedule_.quiets_noise) {
        estimate_residual(stages_);  // for the illumination, which no saved state has
        Image<Complex> object = stages_.estimate().object;
        quiet_noise(object, stages_.illumination(), schedule_.photon, layout_.border.coupling);
        for (Complex& value : object.values)
            value = schedule_.constraints.bounds_object() && layout_.model.slices == 1
                        ? schedule_.constraints.bounded(value)
                        : value;
        stages_.write(Field::object, 0, as_floats(object.values));
    }
    SubsetResult result{{}, state_.residuals, sums_};
    result.misfit_sums.residual = estimate_residual(stages_);
    const auto fits = stages_.read_all<FrameFit>(Field::frame_sums);
    for (const auto j : ascending())
        result.frame_misfits.push_back(frame_counts_[j] > 0 ? fits[j].residual / frame_counts_[j]
                                                            : std::numeric_limits<float>::quiet_NaN());
    if (!schedule_.steps.empty()) result.tile = tile();
    result.tile.evidence = result.misfit_sums.evidence();
    if (result.tile.evidence > 0 && !schedule_.steps.empty())
        result.tile.evidence *= std::min(light_through_probe(result.tile.estimate, layout_) / sums_.counts, 1.0);
    return result;
}

FrameList SubsetSolver::ascending() const {
    FrameList order = first_frames(frames_.size());
    std::ranges::sort(order, {}, [&](std::uint32_t j) { return frames_[j]; });
    return order;
}

Tile SubsetSolver::tile() {
    const FrameList order = ascending();
    Estimate estimate = stages_.estimate();
    Downstream downstream = unstack(estimate.object, layout_.model.slices);
    Image<float> illumination = stages_.illumination();
    illumination.values.resize((illumination.shape = layout_.object.shape).size());
    return {layout_.object,
            std::move(estimate),
            std::move(illumination),
            picked(FrameList(frames_.begin(), frames_.end()), order),
            positions_ ? picked(positions_->positions_px(), order) : std::vector<Point>{},
            1,
            beam_ ? beam_->beam().of_frames(order) : Beam{},
            std::move(downstream)};
}

}  // namespace ptycho
