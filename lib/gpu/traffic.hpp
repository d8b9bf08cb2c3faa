#pragma once

#include <cstddef>

#include "model/backend.hpp"

namespace ptycho::gpu {

/// What one iteration asks of a device.
struct Traffic {
    int launches = 0;            ///< a library's FFT counts as two
    double bytes_per_pixel = 0;  ///< to and from main memory, per frame pixel and for all modes together
};

/// Counts the kernels that an iteration really launches, for 16-bit counts and a raster scan. With `stores` it is the
/// Difference Map, and otherwise ml. A batch is taken to stay in the cache from kernel to kernel if it was sized to do
/// so, and otherwise only the probe and the batch's part of the object are.
Traffic count_traffic(const ProblemSize& size, DeviceBudget budget, std::size_t cache_bytes, bool stores);

}  // namespace ptycho::gpu
