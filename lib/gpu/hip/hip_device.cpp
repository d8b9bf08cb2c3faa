#include "gpu/hip/hip_device.hpp"

#include <array>
#include <type_traits>
#include <vector>

#include "core/trace.hpp"
#include "gpu/hip/runtime.hpp"
#include "gpu/optional_library.hpp"
#include "gpu/stream_device.hpp"

namespace ptycho::gpu::hip {
namespace {

struct HipRuntime {
    using Status = hipError_t;
    using Stream = hipStream_t;
    using EventHandle = hipEvent_t;
    using CopyKind = hipMemcpyKind;

    static constexpr auto prefix = "hip";
    static constexpr int wavefront = PTYCHO_HIP_WAVEFRONT;
    static constexpr Status success = hipSuccess;
    static constexpr Status out_of_memory = hipErrorOutOfMemory;
    static constexpr Status not_ready = hipErrorNotReady;
    static constexpr CopyKind to_device = hipMemcpyHostToDevice;
    static constexpr CopyKind to_host = hipMemcpyDeviceToHost;
    static constexpr unsigned non_blocking = hipStreamNonBlocking;
    static constexpr unsigned untimed = hipEventDisableTiming;

    static constexpr auto error_text = hipGetErrorString;
    static constexpr auto take_last_error = hipGetLastError;
    static constexpr auto set_device = hipSetDevice;
    static constexpr auto memory_info = hipMemGetInfo;
    static constexpr auto create_stream = hipStreamCreateWithFlags;
    static constexpr auto destroy_stream = hipStreamDestroy;
    static constexpr auto synchronize = hipStreamSynchronize;
    static constexpr auto create_event = hipEventCreateWithFlags;
    static constexpr auto destroy_event = hipEventDestroy;
    static constexpr auto record_event = hipEventRecord;
    static constexpr auto query_event = hipEventQuery;
    static constexpr auto wait_for_event = hipEventSynchronize;
    static constexpr auto wait_in_stream = hipStreamWaitEvent;
    static constexpr auto copy = hipMemcpyAsync;
    static constexpr auto release = hipFree;
    static constexpr auto release_host = hipHostFree;
    static constexpr auto plan_fft = hip::plan_fft;

    static Status allocate(void** memory, std::size_t bytes) { return hipMalloc(memory, bytes); }
    static Status allocate_host(void** memory, std::size_t bytes) {
        return hipHostMalloc(memory, bytes, hipHostMallocPortable);
    }

    class Kernels {
    public:
        explicit Kernels(int index) {
            check_runtime<HipRuntime>(hipSetDevice(index), "SetDevice");
            hipModule_t loaded = nullptr;
            check_runtime<HipRuntime>(hipModuleLoadData(&loaded, ptycho_hip_code_object()), "ModuleLoadData");
            module_.reset(loaded);
            for (const char* name : kernel_names)
                check_runtime<HipRuntime>(hipModuleGetFunction(&functions_.emplace_back(), loaded, name),
                                          "ModuleGetFunction");
        }

        /// Older headers say that this way of passing arguments is not implemented, but VkFFT relies on it too.
        Status launch(CompiledKernel kernel, Grid grid, int group, void** arguments, Stream stream) const {
            return hipModuleLaunchKernel(functions_[kernel.index()], grid.x, grid.y, 1, group, 1, 1, 0, stream,
                                         arguments, nullptr);
        }

    private:
        std::unique_ptr<std::remove_pointer_t<hipModule_t>, Status (*)(hipModule_t)> module_{nullptr, hipModuleUnload};
        std::vector<hipFunction_t> functions_;
    };
};

hipDeviceProp_t properties_of(int index) {
    hipDeviceProp_t properties{};
    check_runtime<HipRuntime>(hipGetDeviceProperties(&properties, index), "GetDeviceProperties");
    return properties;
}

/// Empty if the kernels were built for the device. Its name may go on with features, as in gfx906:sramecc+:xnack-.
std::string mismatch(int index) {
    const std::string name = properties_of(index).gcnArchName;
    const std::string architecture = name.substr(0, name.find(':'));
    const std::string built = " " PTYCHO_HIP_ARCHITECTURES " ";
    if (built.find(cat(" ", architecture, " ")) != std::string::npos ||
        built.find(cat(" ", architecture, ":")) != std::string::npos)
        return {};
    return cat("this build has no code for hip device ", index, "; add ", architecture, " to PTYCHO_HIP_ARCHITECTURES");
}

int driver_count() {
    int count = 0;
    return hipGetDeviceCount(&count) == hipSuccess ? count : 0;
}

void trace_with_roctx() {
    static const OptionalLibrary roctx{"libroctx64.so", "libroctx64.so.4", "libroctx64.so.1"};
    auto* push = roctx.find<int(const char*)>("roctxRangePushA");
    auto* pop = roctx.find<int()>("roctxRangePop");
    if (push == nullptr || pop == nullptr) return;
    TraceRange::push = push;
    TraceRange::pop = pop;
}

}  // namespace

int device_count() {
    const int count = driver_count();
    for (int index = 0; index < count; ++index)
        if (mismatch(index).empty()) return count;
    return 0;
}

bool has_driver() { return driver_count() > 0; }

std::string absence() { return driver_count() > 0 ? mismatch(0) : "no AMD or Hygon driver offers one"; }

Card card(int index) {
    const hipDeviceProp_t properties = properties_of(index);
    // Not every card has a UUID, and older runtimes cannot tell it.
    std::array<char, 64> address{};
    check_runtime<HipRuntime>(hipDeviceGetPCIBusId(address.data(), address.size(), index), "DeviceGetPCIBusId");
    return {properties.name[0] != 0 ? properties.name : properties.gcnArchName, address.data(),
            properties.totalGlobalMem,
            pixels_per_s({properties.multiProcessorCount, properties.memoryClockRate, properties.memoryBusWidth}),
            static_cast<std::size_t>(properties.l2CacheSize)};
}

std::unique_ptr<Device> open(int index) {
    if (const std::string reason = mismatch(index); !reason.empty()) throw DeviceError(reason);
    trace_with_roctx();
    return std::make_unique<StreamDevice<HipRuntime>>(index, card(index));
}

}  // namespace ptycho::gpu::hip
