#pragma once

#include "config/config.hpp"
#include "io/frame_stack.hpp"
#include "scan/format.hpp"
#include "scan/notes.hpp"

namespace ptycho {

struct StoredFrames {
    h5::FrameStack stack;
    h5::Extent raster;          ///< the two scan axes, if the frames are stored as a raster
    std::size_t last_axis = 1;  ///< the length of the last of several axes that count frames
    std::string late_start;     ///< the first of numbered parts, if its number is above 1
};

/// Finds the frames, and reads none.
StoredFrames find_frames(const ScanFile& scan, const Config::Input& input, Notes& notes);

/// The numbers that input.range, input.exclude and input.half leave of `stored` frames.
FrameList kept_frames(std::size_t stored, const Config::Input& input, Notes& notes);

}  // namespace ptycho
