#pragma once

#include "job/job.hpp"

namespace ptycho {

/// Frames in a rank's device, ready to be solved.
struct Loaded {
    Layout layout;
    std::unique_ptr<Stages> stages;  ///< null on a rank that was given no frames
    FrameSums sums;
};

/// Makes Stages for `frames[rank]` on each rank that has an entry, and fills them a block at a time, from the file
/// or from rank 0. Collective.
Loaded load_frames(const Job& job, const std::vector<std::span<const std::uint32_t>>& frames, Layout layout);

}  // namespace ptycho
