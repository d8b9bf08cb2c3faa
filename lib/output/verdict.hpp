#pragma once

#include "distributed/reconstruction.hpp"

namespace ptycho {

/// Gives the diagnostics the verdict on a picture, with a warning for each reason against it. It gives up on a solve
/// that has diverged. For rank 0.
void judge(const Job& job, const Reconstruction& found, Diagnostics& diagnostics);

}  // namespace ptycho
