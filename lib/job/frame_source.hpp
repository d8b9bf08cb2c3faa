#pragma once

#include <memory>
#include <span>
#include <vector>

#include "job/job.hpp"
#include "solver/misfit.hpp"

namespace ptycho {

/// How many frames are in transit at a time.
std::size_t frames_per_block(const Job& job);

/// Turns centred counts into amplitudes with zero frequency at [0, 0], as Stages take them.
void to_amplitudes(Shape shape, std::span<const float> counts, std::span<float> amplitudes, int threads);

/// Reads the frames for their sums alone.
MisfitSums quality_of_frames(const Job& job, std::span<const std::uint32_t> frames);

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
