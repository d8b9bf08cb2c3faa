#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "gpu/device.hpp"

namespace ptycho::gpu {

/// A buffer that kernels see as values of one type.
template <class T>
struct Array : Buffer {
    Array() = default;
    explicit Array(Buffer buffer) : Buffer(std::move(buffer)) {}
    Array(Device& device, std::size_t count) : Buffer(device.allocate(count * sizeof(T))) {}

    [[nodiscard]] int count() const { return static_cast<int>(bytes() / sizeof(T)); }
};

/// Enough groups for that many threads in each layer.
Grid over(const Device& device, std::size_t threads, int layers = 1);

void clear(Device& device, const Buffer& buffer);

/// It has at least one value, so that a kernel can be given it.
template <class T>
Array<T> zeroed(Device& device, std::size_t count) {
    Array<T> array(device, std::max<std::size_t>(count, 1));
    clear(device, array);
    return array;
}

/// Pinned memory. Ordinary memory does as well, only slower, when no more can be locked.
PinnedFloats host_floats(const Device& device, std::size_t count);

}  // namespace ptycho::gpu
