#pragma once

#include "checkpoint/folder.hpp"
#include "job/diagnostics.hpp"
#include "start/initial_guess.hpp"

namespace ptycho {

/// What a stitched or a coupled solve works with.
struct SolveContext {
    const Job& job;
    const InitialObject& initial_object;
    const checkpoint::Folder& checkpoint;
    Diagnostics& diagnostics;
};

}  // namespace ptycho
