#pragma once

#include <vector>

#include "config/config.hpp"
#include "io/frame_stack.hpp"
#include "scan/format.hpp"
#include "scan/notes.hpp"

namespace ptycho {

/// A mask with an image for every frame.
struct FrameMask {
    h5::FrameStack stack;
    MaskRule rule;
};

/// counts = (stored - dark) x gain x frame factor, over the region of the stored frame that is read.
struct Corrections {
    std::vector<float> dark;
    std::vector<float> gain;  ///< NaN for a pixel that is invalid in every frame
    std::vector<FrameMask> frame_masks;
    std::vector<float> frame_factors;  ///< by frame number; empty with no monitor
    bool amplitudes = false;           ///< the stored values are squared first
};

/// Finds the masks, dark, flat field and monitor, and reads the region of them.
Corrections read_corrections(const ScanFile& scan, const Config::Input& input, const h5::FrameStack& frames,
                             const FrameList& kept, Region region, Notes& notes);

/// Sets to NaN the pixels of these frames that the mask marks as bad.
void apply_mask(FrameMask& mask, std::span<const std::uint32_t> frames, Region region, std::span<float> pixels,
                int threads);

}  // namespace ptycho
