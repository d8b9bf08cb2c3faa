#pragma once

#include "checkpoint/saved_work.hpp"
#include "core/stopwatch.hpp"
#include "job/job.hpp"

namespace ptycho {

/// The checkpoints of a coupled solve. Each rank saves its own part, all at the same iteration, and none gives up a
/// state before all have the next. Collective unless stated.
class CoupledState {
public:
    /// Brings the solve to the newest iteration of which every rank has a whole state.
    CoupledState(const Job& job, const checkpoint::Folder& folder, SubsetSolver& solve);

    /// Whether this rank, for its part, would save now. It would once the solve has ended. Not collective.
    [[nodiscard]] bool due() const;
    /// A failure is only a warning, unless the job is stopping. Then this throws in any case.
    void save(bool stopping);

private:
    const Job& job_;
    bool periodic_;
    SubsetSolver& solve_;
    checkpoint::States states_;
    checkpoint::Pace pace_;
    Stopwatch unsaved_;
};

}  // namespace ptycho
