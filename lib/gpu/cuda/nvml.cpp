#include "gpu/cuda/cuda_device.hpp"
#include "gpu/optional_library.hpp"

namespace ptycho::gpu::cuda {
namespace {

// As in nvml.h, which not every toolkit has. The functions return 0 on success.
struct NvmlMemory {
    unsigned long long total, free, used;
};
struct NvmlUtilization {
    unsigned gpu, memory;
};

}  // namespace

Load load(const std::string& uuid) {
    static const OptionalLibrary nvml{"libnvidia-ml.so.1"};
    auto* start = nvml.find<int()>("nvmlInit_v2");
    auto* stop = nvml.find<int()>("nvmlShutdown");
    auto* by_uuid = nvml.find<int(const char*, void**)>("nvmlDeviceGetHandleByUUID");
    auto* memory_of = nvml.find<int(void*, NvmlMemory*)>("nvmlDeviceGetMemoryInfo");
    auto* utilization_of = nvml.find<int(void*, NvmlUtilization*)>("nvmlDeviceGetUtilizationRates");
    if (start == nullptr || stop == nullptr || by_uuid == nullptr || memory_of == nullptr ||
        utilization_of == nullptr || start() != 0)
        return {};
    Load found;
    void* device = nullptr;
    // A MIG instance has a prefix of its own, and no utilization.
    if (by_uuid(uuid.c_str(), &device) == 0 || by_uuid(("MIG" + uuid.substr(3)).c_str(), &device) == 0) {
        if (NvmlMemory memory{}; memory_of(device, &memory) == 0) found.used_bytes = memory.used;
        if (NvmlUtilization rates{}; utilization_of(device, &rates) == 0)
            found.busy_percent = static_cast<int>(rates.gpu);
    }
    stop();
    return found;
}

}  // namespace ptycho::gpu::cuda
