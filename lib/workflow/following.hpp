#pragma once

#include "config/config.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// Waits until a scan that is followed has the frames that a start needs, or has ended, which the settings then tell.
/// Collective.
Config await_first_frames(const Communicator& world, Config config);

}  // namespace ptycho
