#pragma once

#include "model/beam.hpp"
#include "model/layout.hpp"
#include "model/slices.hpp"

namespace ptycho {

/// The counts of one of a beam's frames behind a window of an object, with the beam at [rows / 2, columns / 2].
Image<float> modelled_counts(const ForwardModel& model, const Image<Complex>& object, const Downstream& downstream,
                             const Probe& probe, const Window& window, const Beam& beam = {}, std::size_t frame = 0);

}  // namespace ptycho
