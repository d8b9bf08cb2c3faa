#include "gpu/buffers.hpp"

namespace ptycho::gpu {

Grid over(const Device& device, std::size_t threads, int layers) {
    return {static_cast<int>(divide_up<std::size_t>(threads, device.group_size())), layers};
}

void clear(Device& device, const Buffer& buffer) {
    const std::size_t count = buffer.bytes() / sizeof(float);
    device.launch(Kernel::clear_values, over(device, count), buffer, static_cast<int>(count));
}

Buffer zeroed(Device& device, std::size_t count) {
    Buffer buffer = device.allocate(count * sizeof(float));
    clear(device, buffer);
    return buffer;
}

PinnedFloats host_floats(const Device& device, std::size_t count) {
    if (PinnedFloats locked = device.pinned(count)) return locked;
    return {new float[count], [](float* values) { delete[] values; }};  // NOLINT(readability-non-const-parameter)
}

}  // namespace ptycho::gpu
