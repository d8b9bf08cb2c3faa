#pragma once

#include "job/job.hpp"

namespace ptycho {

/// What a fixed sample of the frames shows.
struct FrameSample {
    Image<float> mean_frame;  ///< centred, with no holes
    Point lively_px;          ///< a position, near the middle if possible, where the sample has structure
};

/// Rank 0 reads the frames, and all ranks get the sample. Only `for_trials` does it have a position. Collective.
FrameSample sample_frames(const Job& job, bool for_trials = false);

}  // namespace ptycho
