#pragma once

#include "core/array.hpp"
#include "model/layout.hpp"

namespace ptycho {

/// The counts that a probe gives behind a window of an object, with the beam at [rows / 2, columns / 2].
Image<float> far_field(const Image<Complex>& object, const Probe& probe, const Window& window);

}  // namespace ptycho
