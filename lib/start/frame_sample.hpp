#pragma once

#include "job/job.hpp"

namespace ptycho {

/// What a fixed sample of the frames shows.
struct FrameSample {
    Image<float> mean_frame;  ///< centred, with no holes
    Point lively_px;          ///< a position, near the middle if possible, where the sample has structure
};

/// Rank 0 reads the frames, and all ranks get the sample. It has no position yet. Collective.
FrameSample sample_frames(const Job& job);

/// For FrameSample::lively_px. Collective.
Point lively_position(const Job& job);

}  // namespace ptycho
