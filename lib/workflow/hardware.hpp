#pragma once

#include "config/config.hpp"
#include "log/json.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// These are collective, and rank 0 gets the report.

/// What each rank would compute on.
Json list_devices(const Communicator& world, const Config& config);

/// Checks every device against the reference.
Json verify_devices(const Communicator& world, const Config& config);

}  // namespace ptycho
