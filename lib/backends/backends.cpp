#include "backends/backends.hpp"

#include <map>

#include "core/error.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/cpu_stages.hpp"
#include "gpu/batching.hpp"
#include "gpu/cuda/cuda_device.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/opencl/opencl_device.hpp"

namespace ptycho::backends {
namespace {

struct Vendor {
    int (*count)();
    bool (*has_gpu)();
    std::string (*absence)();
    std::unique_ptr<gpu::Device> (*open)(int);
};

/// In the order of preference, which is also that of the names.
const std::map<std::string, Vendor>& vendors() {
    static const std::map<std::string, Vendor> built{
#ifdef PTYCHO_HAS_CUDA
        {"cuda",
         {gpu::cuda::device_count, [] { return gpu::cuda::device_count() > 0; }, gpu::cuda::absence, gpu::cuda::open}},
#endif
#ifdef PTYCHO_HAS_OPENCL
        {"opencl",
         {gpu::opencl::device_count, gpu::opencl::has_gpu, [] { return std::string("no OpenCL driver offers one"); },
          gpu::opencl::open}},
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
    std::vector<Visible> all;
    for (int index = 0; index < device_count(backend); ++index) {
        const auto opened = open(backend, index);
        const DeviceInfo info = opened->info();
        all.push_back({index, info.name, info.identity, opened->free_bytes(), 0, 0, info.pixels_per_s});
    }
    return all;
}

std::string best() {
    for (const auto& [name, vendor] : vendors())
        if (vendor.has_gpu()) return name;
    return "cpu";
}

std::string cuda_trouble() {
#ifdef PTYCHO_HAS_CUDA
    if (gpu::cuda::has_driver() && gpu::cuda::device_count() == 0) return gpu::cuda::absence();
#endif
    return {};
}

int device_count(const std::string& name) {
    if (name == "cpu") return 1;
    return vendors().contains(name) ? vendors().at(name).count() : 0;
}

std::unique_ptr<Backend> open(const std::string& name, int index) {
    if (name == "cpu") return cpu::open();
    if (name == "hip")
        throw DeviceError("device.backend: this version has no hip back end; use opencl on AMD and Hygon devices");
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

std::size_t footprint(const std::string& name, const ProblemSize& size, Allowance allowance) {
    return name == "cpu" ? cpu::footprint(size, allowance) : gpu::footprint(size, allowance);
}

}  // namespace ptycho::backends
