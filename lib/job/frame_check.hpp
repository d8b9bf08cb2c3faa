#pragma once

#include "job/job.hpp"

namespace ptycho {

/// Reads all frames, so that one that is refused costs no solved subset. It warns of blank and bad frames and of bad
/// pixels, and leaves them out as the settings say. It also finds the schedules' photon. Collective.
void check_frames(Job& job);

}  // namespace ptycho
