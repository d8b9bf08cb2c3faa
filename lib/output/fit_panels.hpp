#pragma once

#include <vector>

#include "output/summary.hpp"
#include "picture/panels.hpp"

namespace ptycho {

/// A map of the frames' misfits, and the frame of the median one, which it reads, beside its model.
std::vector<Panel> fit_panels(const FinishedJob& finished);

/// The background and the shapes, where they were fitted.
std::vector<Panel> beam_panels(const FinishedJob& finished);

}  // namespace ptycho
