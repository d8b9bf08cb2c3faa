#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace ptycho::gpu {

/// What can be learnt of a device without making a context on it.
struct Card {
    std::string name;
    std::string identity;  ///< tells the devices of a node apart, whatever number each process knows them by
    std::size_t total_bytes = 0;
    double pixels_per_s = 0;      ///< as in DeviceInfo
    std::size_t cache_bytes = 0;  ///< of the L2 cache; 0 if unknown
};

/// What all processes together ask of a device. Zeros where that is unknown.
struct Load {
    std::size_t used_bytes = 0;
    int busy_percent = 0;
};

struct DataSheet {
    int compute_units = 0;
    int memory_clock_khz = 0;  ///< 0 if unknown, like the next
    int memory_bus_bits = 0;
};

/// The kernels are bound by memory, so this follows the bandwidth or, where that is unknown, the compute units.
double pixels_per_s(DataSheet sheet);

/// As nvidia-smi and NVML spell it: GPU-01234567-89ab-cdef-0123-456789abcdef.
std::string uuid_text(std::span<const char, 16> bytes);

}  // namespace ptycho::gpu
