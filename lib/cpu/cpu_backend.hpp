#pragma once

#include <memory>

#include "core/backend.hpp"

namespace ptycho::cpu {

std::unique_ptr<Backend> open();

}  // namespace ptycho::cpu
