#pragma once

#include "core/array.hpp"

namespace ptycho {

double power(const Image<Complex>& mode);
double power(const Probe& probe);
void scale(Image<Complex>& image, Complex factor);
void scale(Probe& probe, Complex factor);

/// sqrt(sum of the modes' intensities), as a complex image.
Image<Complex> total_amplitude(const Probe& probe);

/// Mixes the modes into orthogonal ones, strongest first. The light that they describe stays the same.
void orthogonalise(Probe& probe);

}  // namespace ptycho
