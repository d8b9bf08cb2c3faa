#pragma once

#include <cstddef>

#include "gpu/device.hpp"

namespace ptycho::gpu {

/// A buffer that kernels see as values of one type.
template <class T>
struct Array : Buffer {
    Array() = default;
    Array(Device& device, std::size_t count) : Buffer(device.allocate(count * sizeof(T))) {}

    [[nodiscard]] int count() const { return static_cast<int>(bytes() / sizeof(T)); }
};

/// Enough groups for that many threads in each layer.
Grid over(const Device& device, std::size_t threads, int layers = 1);

void clear(Device& device, const Buffer& buffer);

/// With a count of 0, it holds no memory.
template <class T>
Array<T> zeroed(Device& device, std::size_t count) {
    if (count == 0) return {};
    Array<T> array(device, count);
    clear(device, array);
    return array;
}

/// Pinned memory. Ordinary memory does as well, only slower, when no more can be locked.
PinnedFloats host_floats(const Device& device, std::size_t count);

}  // namespace ptycho::gpu
