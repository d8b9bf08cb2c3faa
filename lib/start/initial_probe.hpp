#pragma once

#include "core/array.hpp"
#include "scan/scan.hpp"

namespace ptycho {

/// The beam that would give the mean frame, `defocus_m` past its focus. The mean frame is centred and has no holes.
Probe initial_probe(const Image<float>& mean_frame, const ScanGeometry& geometry, double defocus_m, int modes);

/// Fills up to `modes` with weak products of the first mode with x, y, x^2 and so on. The power stays the same.
void add_weak_modes(Probe& probe, int modes);

/// The wave `distance_m` further downstream, in the paraxial approximation.
Image<Complex> propagated(const Image<Complex>& wave, const ScanGeometry& geometry, double distance_m);

}  // namespace ptycho
