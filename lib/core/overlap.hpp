#pragma once

#include <cstdint>

namespace ptycho {

/// What is left between two subsets where both are well lit.
struct Overlap {
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    double disagreement = 0;  ///< the RMS difference of the objects, over their RMS
    double positions_px = 0;  ///< the RMS distance between the refined positions of the frames that they share
};

}  // namespace ptycho
