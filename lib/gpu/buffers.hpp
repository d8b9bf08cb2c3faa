#pragma once

#include <cstddef>

#include "gpu/device.hpp"

namespace ptycho::gpu {

/// Enough groups for that many threads in each layer.
Grid over(const Device& device, std::size_t threads, int layers = 1);

void clear(Device& device, const Buffer& buffer);

/// A buffer of `count` floats, all zero.
Buffer zeroed(Device& device, std::size_t count);

/// Pinned memory. Ordinary memory does as well, only slower, when no more can be locked.
PinnedFloats host_floats(const Device& device, std::size_t count);

}  // namespace ptycho::gpu
