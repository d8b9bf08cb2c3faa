#pragma once

#include "config/config.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// The whole job, from the scan to the result file and its picture. Collective.
void reconstruct(const Communicator& world, const Config& config);

}  // namespace ptycho
