#pragma once

#include <vector>

#include "job/job.hpp"

namespace ptycho {

struct OrientationFit {
    Orientation orientation;  ///< as the input.* keys would state it, like the next two
    double rotation_deg = 0;
    Config::ProbeStart probe;
    double misfit = 0;  ///< of frames that the trial had not seen
    int place = 0;      ///< from 1
};

/// All eight orientations, each at its best angle, the best first. Without probe.file they come in pairs with one
/// place: turning the frames by 180 degrees gives the conjugate object at the opposite defocus. The one with fewer
/// changes to the job's settings leads its pair. Any stated defocus or aperture is left aside. Collective.
std::vector<OrientationFit> rank_orientations(const Job& job);

}  // namespace ptycho
