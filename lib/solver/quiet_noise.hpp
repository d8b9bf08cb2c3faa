#pragma once

#include "core/array.hpp"
#include "core/coupling.hpp"

namespace ptycho {

/// Draws each pixel towards the mean of those around it, as far as its own photons leave it unsure: a Wiener filter
/// whose strength follows from the object's own detail. Well-lit pixels hardly change. The barely lit rim, which the
/// likelihood alone fills with noise, becomes smooth. `photon` is what one adds to the illumination.
void quiet_noise(Image<Complex>& object, const Image<float>& illumination, float photon, Coupling* coupling);

}  // namespace ptycho
