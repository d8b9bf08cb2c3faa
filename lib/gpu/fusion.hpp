// What the host knows of the kernels that have FFT passes of their own.
#pragma once

#include <vector>

#include "model/backend.hpp"

namespace ptycho::gpu {

/// Whether the fused kernels take such frames.
bool fusable(Shape frame);

inline bool fuses(ForwardModel model, DeviceBudget budget) { return budget.fuse && fusable(model.frame); }

/// For the pass that makes spectra of n = 16 s values from those of s, entry n + k s + j is exp(-2 pi i j k / n).
std::vector<Complex> twiddle_table();

}  // namespace ptycho::gpu
