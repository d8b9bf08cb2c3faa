#pragma once

#include <cstddef>

#include "model/backend.hpp"

namespace ptycho::gpu {

/// The bytes per frame pixel that one Difference Map iteration moves to and from the device's main memory, for 16-bit
/// counts and a raster scan. A batch is taken to stay in the cache from kernel to kernel if it was sized to do so, and
/// otherwise only the probe and the batch's part of the object are. docs/performance.md has the terms.
double counted_bytes_per_pixel(const ProblemSize& size, DeviceBudget budget, std::size_t cache_bytes);

}  // namespace ptycho::gpu
