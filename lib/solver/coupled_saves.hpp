#pragma once

#include "core/stopwatch.hpp"
#include "solver/solve.hpp"

namespace ptycho {

/// The checkpoints of a coupled solve. Each rank saves its own part, all at the same iteration, and none gives up a
/// state before all have the next. Everything is collective.
class CoupledSaves {
public:
    /// Brings the solve to the newest iteration of which every rank has a whole state.
    CoupledSaves(const Job& job, Solve& solve);

    /// Saves if that is due on all ranks, or the solve has ended. If any rank is asked to stop, all save and throw.
    void after_iteration();

private:
    const Job& job_;
    Solve& solve_;
    checkpoint::States states_;
    checkpoint::Pace pace_;
    Stopwatch unsaved_;
};

}  // namespace ptycho
