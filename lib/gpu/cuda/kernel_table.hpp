#pragma once

#include "gpu/kernel.hpp"

namespace ptycho::gpu::cuda {

/// A warp has this many threads on every NVIDIA GPU.
inline constexpr int warp_size = 32;

/// The kernel's address, as cudaLaunchKernel takes it.
const void* entry_point(CompiledKernel kernel);

}  // namespace ptycho::gpu::cuda
