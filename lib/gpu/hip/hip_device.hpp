#pragma once

#include <memory>
#include <string>

#include "gpu/device.hpp"

namespace ptycho::gpu::hip {

/// 0 where there is no driver, or no device of an architecture that the kernels were built for.
int device_count();

/// Whether a driver offers a device, of whatever architecture.
bool has_driver();

/// Why device_count() is 0.
std::string absence();

Card card(int index);

std::unique_ptr<Device> open(int index);

}  // namespace ptycho::gpu::hip
