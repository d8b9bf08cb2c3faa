#pragma once

#include <functional>
#include <optional>
#include <span>

#include "checkpoint/states.hpp"
#include "distributed/round.hpp"
#include "job/job.hpp"
#include "solver/iterate.hpp"

namespace ptycho {

/// The solve of a subset, or of a rank's part of a coupled solve, on Stages that hold its frames. Between any two
/// iterations its state can be saved, and another run can carry on from there to the same bits.
class SubsetSolver {
public:
    /// `frames` are in the layout's order, and `sums` is their MisfitSums.
    SubsetSolver(const Job& job, const Schedule& schedule, const Layout& layout, Stages& stages,
                 std::span<const std::uint32_t> frames, MisfitSums sums, SubsetStart seed);

    /// Runs the rest of the schedule.
    void run(const std::function<void()>& after_each);
    /// Its error is not yet divided by the counts. The exit waves are lost.
    SubsetResult result();

    [[nodiscard]] int done() const { return state_.done; }
    [[nodiscard]] bool ended() const { return state_.phase == schedule_.steps.size(); }
    /// From 0 to 1.
    [[nodiscard]] double progress() const { return 1.0 * state_.done / schedule_.most_iterations(); }
    /// The answer as it stands, after at least one iteration of this run.
    [[nodiscard]] Tile tile();

    [[nodiscard]] std::size_t state_bytes() const;
    void prepare_state(checkpoint::States& states);
    /// Throws an InputError if the state is of other frames.
    void load_state(checkpoint::RecordReader reader);

private:
    [[nodiscard]] bool needs_exit_waves() const { return !ended() && reflects(schedule_.steps[state_.phase]); }
    template <class Archive>
    void serialise(Archive& archive, MisfitSums& sums, bool& with_exit_waves);

    const Job& job_;
    const Schedule& schedule_;
    const Layout& layout_;
    Stages& stages_;
    std::span<const std::uint32_t> frames_;
    MisfitSums sums_;
    std::optional<PositionRefinement> positions_;
    IterationState state_;
};

/// About what the saved state of such a solve takes.
std::size_t state_bytes(const ProblemSize& size, bool with_exit_waves);

}  // namespace ptycho
