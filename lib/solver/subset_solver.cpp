#include "solver/subset_solver.hpp"

#include <algorithm>
#include <utility>

#include "checkpoint/manifest.hpp"
#include "core/packing.hpp"
#include "core/trace.hpp"

namespace ptycho {

SubsetSolver::SubsetSolver(const Job& job, const Schedule& schedule, const Layout& layout, Stages& stages,
                           std::span<const std::uint32_t> frames, MisfitSums sums, SubsetStart seed)
    : job_(job), schedule_(schedule), layout_(layout), stages_(stages), frames_(frames), sums_(sums) {
    if (seed.object.values.empty()) seed.object = Image<Complex>(layout.object.shape, 1);
    stages.set_estimate({std::move(seed.object), std::move(seed.probe)});
    if (layout.model.margin_px > 0)
        positions_.emplace(layout, picked(job.scan.positions_px, frames), std::move(seed.positions_px));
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

std::size_t SubsetSolver::state_bytes() const { return ptycho::state_bytes(layout_.size(), needs_exit_waves()); }

template <class Archive>
void SubsetSolver::serialise(Archive& archive, MisfitSums& sums, bool& with_exit_waves) {
    archive(sums, with_exit_waves, state_.phase, state_.in_step, state_.done, state_.residuals, state_.later);
    if (positions_) positions_->serialise(archive);
}

void SubsetSolver::prepare_state(checkpoint::States& states) {
    const TraceRange range("save state");
    collect_residuals(stages_, state_);
    bool with_exit_waves = needs_exit_waves();
    Packer packer;
    serialise(packer, sums_, with_exit_waves);
    states.prepare(state_.done, [&](checkpoint::RecordWriter& writer) {
        writer.write_block(packer.bytes);
        for (const Field field : all_fields) {
            const FieldInfo info = describe(field, stages_.size());
            if (!info.saved || (field == Field::exit_waves && !with_exit_waves)) continue;
            std::vector<float> values(field == Field::exit_waves ? 2 * layout_.model.wave_size() : info.floats);
            for (std::size_t first = 0; first < info.floats; first += values.size()) {
                stages_.read(field, first, values);
                writer.write(std::as_bytes(std::span(values)));
            }
        }
    });
}

void SubsetSolver::load_state(checkpoint::RecordReader reader) {
    const auto block = reader.read_block();
    Unpacker unpacker(block);
    MisfitSums saved;
    bool with_exit_waves = false;
    serialise(unpacker, saved, with_exit_waves);
    if (!saved.same_frames(sums_)) refuse_checkpoint(job_.checkpoint, {other_counts(job_.config)});
    for (const Field field : all_fields) {
        const FieldInfo info = describe(field, stages_.size());
        if (!info.saved || (field == Field::exit_waves && !with_exit_waves)) continue;
        std::vector<float> values(field == Field::exit_waves ? 2 * layout_.model.wave_size() : info.floats);
        for (std::size_t first = 0; first < info.floats; first += values.size()) {
            reader.read(std::as_writable_bytes(std::span(values)));
            stages_.write(field, first, values);
        }
    }
}

std::size_t state_bytes(const ProblemSize& size, bool with_exit_waves) {
    return sizeof(Complex) *
           (2 * size.object.size() + size.model.wave_size() * (2 + (with_exit_waves ? size.frames : 0)));
}

}  // namespace ptycho
