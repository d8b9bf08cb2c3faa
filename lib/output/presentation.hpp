#pragma once

#include "output/summary.hpp"

namespace ptycho {

/// Writes the picture and the report beside a result that is already whole, so a failure is only a warning.
void write_picture_and_report(const FinishedJob& finished);

}  // namespace ptycho
