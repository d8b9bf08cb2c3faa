#pragma once

#include <memory>
#include <string>

#include "gpu/device.hpp"

namespace ptycho::gpu::cuda {

/// 0 where there is no driver, or one that is too old.
int device_count();

bool has_driver();

/// Why device_count() is 0, in the runtime's words.
std::string absence();

Card card(int index);

std::unique_ptr<Device> open(int index);

}  // namespace ptycho::gpu::cuda
