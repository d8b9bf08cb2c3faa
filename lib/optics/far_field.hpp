#pragma once

#include "core/array.hpp"
#include "model/beam.hpp"
#include "model/layout.hpp"

namespace ptycho {

/// The counts that a probe gives behind a window of an object, with the beam at [rows / 2, columns / 2].
Image<float> far_field(const Image<Complex>& object, const Probe& probe, const Window& window);

/// The same for one of a beam's frames.
Image<float> far_field(const Image<Complex>& object, const Probe& probe, const Window& window, const Beam& beam,
                       std::size_t frame);

}  // namespace ptycho
