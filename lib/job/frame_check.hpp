#pragma once

#include "job/job.hpp"

namespace ptycho {

/// Reads the frames that the first wave will not, so that one that is refused costs no solved subset. If blank frames
/// are to be ignored, it reads all, and counts those in a warning. Collective.
void check_frames(const Job& job);

}  // namespace ptycho
