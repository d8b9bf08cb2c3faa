// NVML, as a library of its own under NVML's name. A handle is the device's place in the settings, plus one.
#include <array>
#include <cstdint>

#include "settings.hpp"

namespace {

constexpr int not_found = 6;

cuda_double::DeviceSetting device_of(std::uintptr_t handle) { return cuda_double::device_settings().at(handle - 1); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetHandleByUUID(const char* uuid, std::uintptr_t* handle) {
    *handle = 0;
    for (const auto& device : cuda_double::device_settings()) {
        ++*handle;
        std::array<char, 16> byte{};
        std::snprintf(byte.data(), byte.size(), "%02x", device.id);
        std::string name = "GPU";
        for (int bytes : {4, 2, 2, 2, 6})
            for (name += '-'; bytes > 0; --bytes) name += byte.data();
        if (name == uuid) return 0;
    }
    return not_found;
}

int nvmlDeviceGetMemoryInfo(std::uintptr_t handle, std::array<unsigned long long, 3>* total_free_used) {
    const auto device = device_of(handle);
    *total_free_used = {device.total_mib << 20U, (device.total_mib - device.used_mib) << 20U, device.used_mib << 20U};
    return 0;
}

int nvmlDeviceGetUtilizationRates(std::uintptr_t handle, std::array<unsigned, 2>* kernels_memory) {
    *kernels_memory = {device_of(handle).busy_percent, 0};
    return 0;
}
}
// NOLINTEND(readability-identifier-naming)
