#pragma once

#include <memory>

#include "gpu/device.hpp"

namespace ptycho::gpu::opencl {

/// The devices on offer are the GPUs and accelerators of the best platform or, where there are none, the CPUs.
int device_count();
bool has_gpu();

Card card(int index);

std::unique_ptr<Device> open(int index);

}  // namespace ptycho::gpu::opencl
