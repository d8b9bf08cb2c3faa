#pragma once

#include "gpu/device.hpp"

namespace ptycho::gpu::cuda {

/// The kernel's address, as cudaLaunchKernel takes it.
const void* entry_point(Kernel kernel);

}  // namespace ptycho::gpu::cuda
