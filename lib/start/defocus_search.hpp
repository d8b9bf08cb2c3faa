#pragma once

#include <vector>

#include "core/orientation.hpp"
#include "start/frame_sample.hpp"

/// Short solves on a patch of the scan, shared among the ranks, that choose between guesses by their misfit.
/// The functions are collective, and all ranks get the answer.
namespace ptycho {

double find_defocus(const Job& job, const FrameSample& sample);

struct OrientationFit {
    Orientation orientation;  ///< as the input.* keys would state it
    double defocus_m = 0;
    double misfit = 0;
};

/// All eight orientations, the best first. They come in pairs with one misfit: turning the frames by 180 degrees gives
/// the conjugate object at the opposite defocus. The one with fewer changes to the job's settings leads its pair.
std::vector<OrientationFit> rank_orientations(const Job& job, const FrameSample& sample);

}  // namespace ptycho
