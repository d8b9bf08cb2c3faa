#pragma once

#include <functional>

#include "job/job.hpp"

namespace ptycho {

/// The first object in any region of the grid of scan.positions_px, negative corners included. It is 1 where
/// object.file has nothing or was unlit. It reads the file, so it may throw an InputError.
using InitialObject = std::function<Image<Complex>(Region)>;

/// Empty without object.file. For rank 0.
InitialObject initial_object(const Job& job);

/// Chooses the first probe and, under the default steps, the model and a small angle and scale for the positions. It
/// then validates that on frames that a trial has not seen. Returns whether the job needs a new plan. Collective.
bool choose_start(Job& job);

}  // namespace ptycho
