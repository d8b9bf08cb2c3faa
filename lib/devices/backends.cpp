#include "devices/backends.hpp"

#include <map>

#include "cpu/cpu_backend.hpp"
#include "gpu/batching.hpp"
#include "gpu/cuda/cuda_device.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/hip/hip_device.hpp"
#include "gpu/opencl/opencl_device.hpp"

namespace ptycho::backends {
namespace {

struct Vendor {
    int (*count)();
    bool (*has_driver)();
    bool (*has_gpu)();
    std::string (*absence)();
    std::unique_ptr<gpu::Device> (*open)(int);
    gpu::Card (*card)(int);
    gpu::Load (*load)(const std::string&) = nullptr;
};

/// In the order of preference, which is also that of the names.
const std::map<std::string, Vendor>& vendors() {
    static const std::map<std::string, Vendor> built{
#ifdef PTYCHO_HAS_CUDA
        {"cuda",
         {gpu::cuda::device_count, gpu::cuda::has_driver, [] { return gpu::cuda::device_count() > 0; },
          gpu::cuda::absence, gpu::cuda::open, gpu::cuda::card, gpu::cuda::load}},
#endif
#ifdef PTYCHO_HAS_HIP
        {"hip",
         {gpu::hip::device_count, gpu::hip::has_driver, [] { return gpu::hip::device_count() > 0; }, gpu::hip::absence,
          gpu::hip::open, gpu::hip::card}},
#endif
#ifdef PTYCHO_HAS_OPENCL
        {"opencl",
         {gpu::opencl::device_count, gpu::opencl::has_gpu, gpu::opencl::has_gpu,
          [] { return std::string("no OpenCL driver offers one"); }, gpu::opencl::open, gpu::opencl::card}},
#endif
    };
    return built;
}

}  // namespace

std::vector<std::string> built() {
    std::vector<std::string> names;
    for (const auto& [name, vendor] : vendors()) names.push_back(name);
    names.emplace_back("cpu");
    return names;
}

std::vector<Visible> visible(const std::string& backend) {
    if (backend == "cpu") {
        const auto host = cpu::open();
        const DeviceInfo info = host->info();
        return {{0, info.name, info.identity, host->free_bytes(), 0, 0, info.pixels_per_s}};
    }
    std::vector<Visible> all;
    for (int index = 0, count = device_count(backend); index < count; ++index) {
        const Vendor& vendor = vendors().at(backend);
        const gpu::Card card = vendor.card(index);
        const gpu::Load load = vendor.load != nullptr ? vendor.load(card.identity) : gpu::Load{};
        all.push_back(
            {index, card.name, card.identity, card.total_bytes, load.used_bytes, load.busy_percent, card.pixels_per_s});
    }
    return all;
}

std::string best() {
    for (const auto& [name, vendor] : vendors())
        if (vendor.has_gpu()) return name;
    return "cpu";
}

std::vector<std::string> passed_over() {
    std::vector<std::string> reasons;
    for (const auto& [name, vendor] : vendors())
        if (vendor.has_driver() && vendor.count() == 0) reasons.push_back(cat(name, " (", vendor.absence(), ")"));
    return reasons;
}

int device_count(const std::string& name) {
    if (name == "cpu") return 1;
    return vendors().contains(name) ? vendors().at(name).count() : 0;
}

std::unique_ptr<Backend> open(const std::string& name, int index) {
    if (name == "cpu") return cpu::open();
    if (!vendors().contains(name))
        throw DeviceError("device.backend: this build has no ", name, " back end; build with 'cmake --preset ", name,
                          "', or set device.backend=cpu");
    const Vendor& vendor = vendors().at(name);
    const int count = vendor.count();
    if (count == 0)
        throw DeviceError("device.backend: no ", name, " device was found (", vendor.absence(),
                          "); run on a node that has one, or set device.backend=cpu");
    if (index < 0 || index >= count)
        throw DeviceError("device.ids: there is no ", name, " device ", index, "; the visible ones are 0 to ",
                          count - 1);
    return gpu::make_backend(name, vendor.open(index));
}

std::size_t footprint(const std::string& name, const ProblemSize& size, DeviceBudget budget) {
    return name == "cpu" ? cpu::footprint(size, budget) : gpu::footprint(size, budget);
}

}  // namespace ptycho::backends
