#include "solver/solve.hpp"

#include <algorithm>
#include <utility>

#include "core/packing.hpp"
#include "core/trace.hpp"
#include "solver/manifest.hpp"

namespace ptycho {

Solve::Solve(const Job& job, const Recipe& recipe, const Layout& layout, Stages& stages,
             std::span<const std::uint32_t> frames, Quality sums, Seed seed)
    : job_(job), recipe_(recipe), layout_(layout), stages_(stages), frames_(frames), sums_(sums) {
    if (seed.object.values.empty()) seed.object = Image<Complex>(layout.object.shape, 1);
    stages.set_model({std::move(seed.object), std::move(seed.probe)});
    if (layout.wave.margin > 0)
        refiner_.emplace(layout, picked(job.scan.positions_px, frames), std::move(seed.positions_px));
}

void Solve::run(const std::function<void()>& after_each) {
    iterate(
        stages_, recipe_, refiner_ ? &*refiner_ : nullptr, course_, [&](int /*done*/) { after_each(); },
        layout_.border.coupling);
}

Solution Solve::solution() {
    Solution solution{{}, course_.residuals, sums_};
    solution.quality.residual = model_residual(stages_);
    if (!recipe_.phases.empty()) solution.tile = tile();
    solution.tile.evidence = solution.quality.evidence();
    return solution;
}

Tile Solve::tile() {
    FrameList ascending = first_frames(frames_.size());
    std::ranges::sort(ascending, {}, [&](std::uint32_t j) { return frames_[j]; });
    return {layout_.object, stages_.model(), stages_.illumination(),
            picked(FrameList(frames_.begin(), frames_.end()), ascending),
            refiner_ ? picked(refiner_->positions_px(), ascending) : std::vector<Point>{}};
}

std::size_t Solve::state_bytes() const { return ptycho::state_bytes(layout_.size(), needs_exit_waves()); }

template <class Archive>
void Solve::serialise(Archive& archive, Quality& sums, bool& with_exit_waves) {
    archive(sums, with_exit_waves, course_.phase, course_.in_phase, course_.done, course_.residuals, course_.later);
    if (refiner_) refiner_->serialise(archive);
}

void Solve::prepare_state(checkpoint::States& states) {
    const TraceRange range("save state");
    collect_residuals(stages_, course_);
    bool with_exit_waves = needs_exit_waves();
    Packer packer;
    serialise(packer, sums_, with_exit_waves);
    states.prepare(course_.done, [&](checkpoint::RecordWriter& writer) {
        writer.write_block(packer.bytes);
        stages_.transfer_state(
            {false, with_exit_waves, [&](std::span<Complex> values) { writer.write(std::as_bytes(values)); }});
    });
}

void Solve::load_state(checkpoint::RecordReader reader) {
    const auto block = reader.read_block();
    Unpacker unpacker(block);
    Quality saved;
    bool with_exit_waves = false;
    serialise(unpacker, saved, with_exit_waves);
    if (!saved.same_frames(sums_)) refuse_checkpoint(job_.checkpoint, {other_counts(job_.config)});
    stages_.transfer_state(
        {true, with_exit_waves, [&](std::span<Complex> values) { reader.read(std::as_writable_bytes(values)); }});
}

std::size_t state_bytes(const ProblemSize& size, bool with_exit_waves) {
    return sizeof(Complex) * (2 * size.object.size() + size.wave.size() * (2 + (with_exit_waves ? size.frames : 0)));
}

}  // namespace ptycho
