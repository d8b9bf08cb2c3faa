#pragma once

#include <memory>

#include "model/backend.hpp"

namespace ptycho::cpu {

std::unique_ptr<Backend> open();

}  // namespace ptycho::cpu
