#pragma once

#include <memory>
#include <span>

#include "model/backend.hpp"

namespace ptycho {

/// Stages for the whole layout that are really a coupled solve, with a part and a thread for each of one to three back
/// ends. The first part is the top of the object; three parts also halve the bottom, so that all share some pixels.
/// What several parts hold is read back as their mean, so an error in any of them shows.
std::unique_ptr<Stages> split_stages(const Layout& whole, DeviceBudget budget,
                                     std::span<const std::unique_ptr<Backend>> backends);

}  // namespace ptycho
