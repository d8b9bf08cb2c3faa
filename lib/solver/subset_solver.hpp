#pragma once

#include <functional>
#include <optional>

#include "model/tile.hpp"
#include "solver/iterate.hpp"
#include "solver/misfit.hpp"

namespace ptycho {

/// What a subset starts from.
struct SubsetStart {
    Image<Complex> object;  ///< over its frames' region, perhaps as stacked slices; empty for 1 everywhere
    Probe probe;
    std::vector<Point> positions_px;  ///< empty for the recorded ones
    Beam beam{};
    FrameList left_out{};     ///< frames, counted within the subset, that are predicted but have no say
    FrameList times{};        ///< the order in which the frames were taken, if their numbers are not that
    Downstream downstream{};  ///< empty for equal slices
};

struct SubsetResult {
    Tile tile;
    std::vector<double> error;           ///< per iteration: the residual over the counts
    MisfitSums misfit_sums;              ///< of the final tile, on the subset's frames
    std::vector<float> frame_misfits{};  ///< in ascending order of the frames; NaN for one with no counts
};

void transfer(Archive& archive, SubsetStart& start);
void transfer(Archive& archive, SubsetResult& result);

/// The solve of a subset, or of a rank's part of a coupled solve, on Stages that hold its frames. Between any two
/// iterations its state can be saved, and another run can resume from there to a bit-identical result.
class SubsetSolver {
public:
    /// `frames` are in the layout's order, `sums` are theirs, and `recorded_px` has the whole scan's positions.
    SubsetSolver(const Schedule& schedule, const Layout& layout, Stages& stages, std::span<const std::uint32_t> frames,
                 const std::vector<Point>& recorded_px, const FrameSums& sums, SubsetStart start);

    /// Runs the rest of the schedule.
    void run(const std::function<void()>& after_each);
    /// Its error is not yet divided by the counts.
    SubsetResult result();

    [[nodiscard]] int done() const { return state_.done; }
    [[nodiscard]] bool ended() const { return state_.step == schedule_.steps.size(); }
    /// From 0 to 1.
    [[nodiscard]] double progress() const { return 1.0 * state_.done / schedule_.most_iterations(); }
    /// As it stands, after at least one iteration of this run.
    [[nodiscard]] Tile tile();

    [[nodiscard]] Stages& stages() const { return stages_; }
    [[nodiscard]] const MisfitSums& frame_sums() const { return sums_; }
    [[nodiscard]] bool needs_exit_waves() const { return !ended() && reflects(schedule_.steps[state_.step]); }
    /// The state, apart from the Stages' fields.
    friend void transfer(Archive& archive, SubsetSolver& solver);

private:
    /// The places of the frames in ascending order of their numbers.
    [[nodiscard]] FrameList ascending() const;

    const Schedule& schedule_;
    const Layout& layout_;
    Stages& stages_;
    std::span<const std::uint32_t> frames_;
    MisfitSums sums_;
    std::vector<float> frame_counts_;
    std::optional<PositionRefinement> positions_;
    std::optional<BeamFit> beam_;
    IterationState state_;
};

}  // namespace ptycho
