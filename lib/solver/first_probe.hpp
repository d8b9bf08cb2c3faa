#pragma once

#include "core/array.hpp"
#include "scan/scan.hpp"

namespace ptycho {

/// The beam that would give the mean frame, `defocus_m` past its focus. Further modes are weak products of the first
/// with x, y, x^2 and so on. The mean frame is centred and has no holes.
Probe first_probe(const Image<float>& mean_frame, const ScanGeometry& geometry, double defocus_m, int modes);

}  // namespace ptycho
