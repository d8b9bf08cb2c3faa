// The calls of the CUDA driver that lib/gpu/cuda makes.
#include <algorithm>

#include "settings.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuDeviceGet(int* device, int index) {
    *device = index;
    return 0;
}

int cuDeviceGetUuid_v2(unsigned char* uuid, int device) {
    std::fill_n(uuid, 16, cuda_double::device_settings().at(device).id);
    if (!cuda_double::setting("CUDA_DOUBLE_MIG").empty()) uuid[15] = static_cast<unsigned char>(device);
    return 0;
}
}
// NOLINTEND(readability-identifier-naming)
