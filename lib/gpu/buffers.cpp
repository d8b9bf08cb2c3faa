#include "gpu/buffers.hpp"

namespace ptycho::gpu {

Grid over(const Device& device, std::size_t threads, int layers) {
    return {static_cast<int>(divide_up<std::size_t>(threads, device.group_size())), layers};
}

void clear(Device& device, const Buffer& buffer) {
    const void* const values = buffer.handle();  // of any type, as all bits zero is zero in each
    const auto count = static_cast<int>(buffer.bytes() / sizeof(float));
    device.enqueue({Kernel::clear_values}, over(device, count), {{&values, sizeof values}, {&count, sizeof count}});
}

PinnedFloats host_floats(const Device& device, std::size_t count) {
    if (PinnedFloats locked = device.pinned(count)) return locked;
    return {new float[count], [](float* values) { delete[] values; }};  // NOLINT(readability-non-const-parameter)
}

}  // namespace ptycho::gpu
