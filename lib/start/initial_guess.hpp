#pragma once

#include <functional>

#include "job/job.hpp"

namespace ptycho {

/// The first object in any region of the grid of scan.positions_px, negative corners included. It is 1 where
/// object.file has nothing or was unlit. It reads the file, so it may throw an InputError.
using InitialObject = std::function<Image<Complex>(Region)>;

/// Empty without object.file. For rank 0.
InitialObject initial_object(const Job& job);

/// Chooses the first probe and its defocus. Only rank 0 opens probe.file. Collective.
void choose_initial_probe(Job& job);

}  // namespace ptycho
