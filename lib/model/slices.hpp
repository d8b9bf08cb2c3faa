#pragma once

#include <vector>

#include "core/array.hpp"

namespace ptycho {

/// Outside the Stages, a thick object is the product of all its slices, and those behind the first. Whatever is done
/// to the product's scale, phase or ramp thus goes to the first slice, beside the probe.
using Downstream = std::vector<Image<Complex>>;

Image<Complex> first_slice(Image<Complex> product, const Downstream& downstream);

/// As Stages keep the slices.
Image<Complex> stacked(Image<Complex> product, const Downstream& downstream);
/// Leaves the product in `object`.
Downstream unstack(Image<Complex>& object, int slices);

/// Slices with that product, which are equal where its phase is small. A root would tear where the phase wraps, and the
/// ranks of a coupled solve would not agree on how to unwrap it.
Downstream equal_slices(Image<Complex> product, int slices);

}  // namespace ptycho
