#include "gpu/opencl/opencl_device.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gpu/opencl/runtime.hpp"

namespace ptycho::gpu::opencl {
namespace {

// From cl_amd_device_attribute_query, cl_nv_device_attribute_query, cl_khr_device_uuid and cl_khr_pci_bus_info, which
// old headers lack.
constexpr cl_device_info amd_free_memory_kib = 0x4039;
constexpr cl_device_info amd_topology = 0x4037;
constexpr cl_device_info amd_wavefront = 0x4043;
constexpr cl_device_info nv_warp_size = 0x4003;
constexpr cl_device_info khr_uuid = 0x106A;
constexpr cl_device_info khr_pci_address = 0x410F;

template <class T>
std::optional<T> property(cl_device_id device, cl_device_info key) {
    T value{};
    if (clGetDeviceInfo(device, key, sizeof value, &value, nullptr) != CL_SUCCESS) return std::nullopt;
    return value;
}

/// Prefers cards with memory of their own to integrated ones, and then the most memory.
std::pair<bool, cl_ulong> merit(const std::vector<cl_device_id>& devices) {
    if (devices.empty()) return {};
    return {property<cl_bool>(devices.front(), CL_DEVICE_HOST_UNIFIED_MEMORY) == cl_bool{CL_FALSE},
            devices.size() * property<cl_ulong>(devices.front(), CL_DEVICE_GLOBAL_MEM_SIZE).value_or(1)};
}

/// From one platform only, since two drivers may offer the same card.
std::vector<cl_device_id> devices_of(cl_device_type type) {
    std::array<cl_platform_id, 16> platforms{};
    cl_uint count = 0;
    if (clGetPlatformIDs(platforms.size(), platforms.data(), &count) != CL_SUCCESS) return {};
    std::vector<cl_device_id> best;
    for (cl_uint p = 0; p < std::min<cl_uint>(count, platforms.size()); ++p) {
        std::array<cl_device_id, 64> found{};
        cl_uint number = 0;
        if (clGetDeviceIDs(platforms[p], type, found.size(), found.data(), &number) != CL_SUCCESS) continue;
        const std::vector offered(found.begin(), found.begin() + std::min<cl_uint>(number, found.size()));
        if (merit(offered) > merit(best)) best = offered;
    }
    return best;
}

std::vector<cl_device_id> gpus() { return devices_of(CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR); }

std::vector<cl_device_id> devices() { return has_gpu() ? gpus() : devices_of(CL_DEVICE_TYPE_CPU); }

/// Empty if it is unknown. AMD's own extension leaves out the domain, so its answer counts only where it is unique.
std::string pci_address(cl_device_id device) {
    auto place = property<std::array<cl_uint, 4>>(device, khr_pci_address);
    const auto amd_place = [](cl_device_id of) {
        const auto bytes = property<std::array<cl_uchar, 24>>(of, amd_topology);
        return bytes ? std::optional(std::array<cl_uint, 4>{0, (*bytes)[21], (*bytes)[22], (*bytes)[23]})
                     : std::nullopt;
    };
    if (!place && std::ranges::count(devices(), amd_place(device), amd_place) == 1) place = amd_place(device);
    if (!place) return {};
    std::array<char, 40> text{};
    std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", (*place)[0], (*place)[1], (*place)[2], (*place)[3]);
    return text.data();
}

/// Spelt as under CUDA and HIP, so that ranks see that they share a card even if their back ends differ.
std::string identity_of(cl_device_id device, int index) {
    if ((property<cl_device_type>(device, CL_DEVICE_TYPE).value_or(0) & CL_DEVICE_TYPE_CPU) != 0) return "host";
    if (const auto uuid = property<std::array<char, 16>>(device, khr_uuid)) return uuid_text(*uuid);
    const std::string address = pci_address(device);
    return address.empty() ? cat("opencl ", index) : address;
}

/// The standard has no query for it. Where no extension tells, 64 is a multiple of whatever it is.
int wavefront_of(cl_device_id device) {
    if (const char* given = std::getenv("PTYCHO_OPENCL_WAVEFRONT")) {
        const std::string text = given;
        if (text != "32" && text != "64")
            throw InputError("PTYCHO_OPENCL_WAVEFRONT is '", excerpt(text), "'; set it to 32 or 64, or unset it");
        return std::stoi(text);
    }
    const auto offered = property<std::array<char, 16384>>(device, CL_DEVICE_EXTENSIONS);
    const std::string extensions = offered ? offered->data() : "";
    const bool amd = extensions.find("cl_amd_device_attribute_query") != std::string::npos;
    if (!amd && extensions.find("cl_nv_device_attribute_query") == std::string::npos) return 64;
    return property<cl_uint>(device, amd ? amd_wavefront : nv_warp_size) == 32U ? 32 : 64;
}

using Queues = std::vector<Owned<cl_command_queue>>;

cl_command_queue queue_of(const Queues& queues, Queue queue) {
    return queues.at(static_cast<std::size_t>(queue)).get();
}

class Marker final : public Event {
public:
    explicit Marker(const Queues& queues) : queues_(queues) {}

    void record(Queue queue) override {
        cl_event event = nullptr;
        check(clEnqueueMarkerWithWaitList(queue_of(queues_, queue), 0, nullptr, &event), "clEnqueueMarkerWithWaitList");
        event_.reset(event);
        check(clFlush(queue_of(queues_, queue)), "clFlush");  // or another queue might wait for it forever
    }

    void precede(Queue queue) override {
        if (cl_event event = event_.get())
            check(clEnqueueBarrierWithWaitList(queue_of(queues_, queue), 1, &event, nullptr),
                  "clEnqueueBarrierWithWaitList");
    }

    bool reached() override {
        cl_int progress = CL_COMPLETE;
        if (event_)
            check(clGetEventInfo(event_.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, nullptr),
                  "clGetEventInfo");
        if (progress < 0) check(progress, "a queued command");
        return progress == CL_COMPLETE;
    }

    void wait() override {
        if (cl_event event = event_.get()) check(clWaitForEvents(1, &event), "clWaitForEvents");
    }

private:
    const Queues& queues_;
    Owned<cl_event> event_{nullptr, clReleaseEvent};
};

class OpenclDevice final : public Device {
public:
    explicit OpenclDevice(int index) : index_(index), device_(devices().at(index)), wavefront_(wavefront_of(device_)) {
        if (std::cmp_less(property<std::size_t>(device_, CL_DEVICE_MAX_WORK_GROUP_SIZE).value_or(0), group_size()))
            throw DeviceError("OpenCL device ", index, " cannot run groups of ", group_size(),
                              " threads; choose another with device.ids, or set device.backend=cpu");
        cl_int status = CL_SUCCESS;
        context_.reset(clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status));
        check(status, "clCreateContext");
        while (queues_.size() < queue_count) {
            queues_.emplace_back(clCreateCommandQueue(context_.get(), device_, 0, &status), clReleaseCommandQueue);
            check(status, "clCreateCommandQueue");
        }
    }
    OpenclDevice(const OpenclDevice&) = delete;
    OpenclDevice& operator=(const OpenclDevice&) = delete;
    ~OpenclDevice() override { drain(); }

    [[nodiscard]] Card card() const override { return opencl::card(index_); }
    [[nodiscard]] int group_size() const override { return GROUP_WAVEFRONTS * wavefront_; }

    /// The standard has no query for free memory. Without AMD's, a tenth of the total is left to others.
    [[nodiscard]] std::size_t free_bytes() const override {
        if (const auto free_kib = property<std::array<std::size_t, 2>>(device_, amd_free_memory_kib))
            return free_kib->front() * 1024;
        return property<cl_ulong>(device_, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0) / 10 * 9;
    }

    Buffer allocate(std::size_t bytes) override {
        // Some drivers accept a larger buffer, and fail only when a kernel uses it.
        if (const auto most = property<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE); most && bytes > *most)
            fail("clCreateBuffer", cat("a buffer of ", bytes_text(bytes), ", where it allows ", bytes_text(*most)),
                 true);
        cl_int status = CL_SUCCESS;
        cl_mem memory = clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
        check(status, "clCreateBuffer");
        return {memory, [](void* handle) { clReleaseMemObject(static_cast<cl_mem>(handle)); }, {ledger(), bytes}};
    }

    void upload(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) override {
        check(clEnqueueWriteBuffer(queue(Queue::work), static_cast<cl_mem>(to.handle()), CL_TRUE, offset, bytes, from,
                                   0, nullptr, nullptr),
              "clEnqueueWriteBuffer");
    }

    void upload_aside(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) override {
        check(clFlush(queue(Queue::work)), "clFlush");  // a driver may hold queued kernels back until then
        check(clEnqueueWriteBuffer(queue(Queue::uploads), static_cast<cl_mem>(to.handle()), CL_TRUE, offset, bytes,
                                   from, 0, nullptr, nullptr),
              "clEnqueueWriteBuffer");
        // A blocking write promises only that the host memory may be reused, not that another queue sees the data.
        check(clFinish(queue(Queue::uploads)), "clFinish");
    }

    void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) override {
        check(clEnqueueReadBuffer(queue(Queue::work), static_cast<cl_mem>(from.handle()), CL_TRUE, offset, bytes, to, 0,
                                  nullptr, nullptr),
              "clEnqueueReadBuffer");
    }

    void start_upload(const Buffer& to, const void* from, std::size_t bytes) override {
        check(clEnqueueWriteBuffer(queue(Queue::uploads), static_cast<cl_mem>(to.handle()), CL_FALSE, 0, bytes, from, 0,
                                   nullptr, nullptr),
              "clEnqueueWriteBuffer");
    }

    void start_download(const Buffer& from, void* to, std::size_t bytes) override {
        check(clEnqueueReadBuffer(queue(Queue::downloads), static_cast<cl_mem>(from.handle()), CL_FALSE, 0, bytes, to,
                                  0, nullptr, nullptr),
              "clEnqueueReadBuffer");
    }

    void drain() noexcept override {
        for (const auto& queue : queues_) clFinish(queue.get());
    }

    std::unique_ptr<Event> make_event() override { return std::make_unique<Marker>(queues_); }

    std::unique_ptr<FftPlan> plan_fft(FftSize size) override {
        return plan_vkfft({device_, context_.get(), queue(Queue::work)}, size, ledger());
    }

private:
    [[nodiscard]] cl_command_queue queue(Queue queue) const { return queue_of(queues_, queue); }

    void enqueue(CompiledKernel kernel, Grid grid, std::initializer_list<Argument> arguments) override {
        cl_kernel compiled = compiled_kernel(kernel);
        cl_uint place = 0;
        for (const Argument& argument : arguments)
            check(clSetKernelArg(compiled, place++, argument.bytes, argument.value), "clSetKernelArg");
        const std::array<std::size_t, 2> group{static_cast<std::size_t>(group_size()), 1};
        const std::array<std::size_t, 2> all{group[0] * grid.x, group[1] * grid.y};
        check(clEnqueueNDRangeKernel(queue(Queue::work), compiled, 2, nullptr, all.data(), group.data(), 0, nullptr,
                                     nullptr),
              "clEnqueueNDRangeKernel");
    }

    /// Each side's kernels, and the general ones, are compiled at their first launch.
    cl_kernel compiled_kernel(CompiledKernel kernel) {
        if (const auto known = kernels_.find(kernel.index()); known != kernels_.end()) return known->second.get();
        if (!programs_.contains(kernel.side)) programs_.emplace(kernel.side, compile(kernel.side));
        cl_int status = CL_SUCCESS;
        cl_kernel made = clCreateKernel(programs_.at(kernel.side).get(), kernel_names.at(kernel.index()), &status);
        check(status, "clCreateKernel");
        kernels_.emplace(kernel.index(), Owned<cl_kernel>(made, clReleaseKernel));
        return made;
    }

    Owned<cl_program> compile(int side) {
        cl_int status = CL_SUCCESS;
        const char* source = kernel_source();
        Owned<cl_program> program(clCreateProgramWithSource(context_.get(), 1, &source, nullptr, &status),
                                  clReleaseProgram);
        check(status, "clCreateProgramWithSource");
        const std::string options =
            cat("-cl-std=CL1.2 -DWAVEFRONT=", wavefront_, side > 0 ? cat(" -DSIDE=", side) : "");
        if (clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr) != CL_SUCCESS) {
            std::vector<char> log(1U << 20U);
            clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, log.size() - 1, log.data(), nullptr);
            fail("clBuildProgram", log.data(), false);
        }
        return program;
    }

    int index_;
    cl_device_id device_;
    int wavefront_;
    Owned<cl_context> context_{nullptr, clReleaseContext};
    Queues queues_;
    std::map<int, Owned<cl_program>> programs_;  ///< by side
    std::map<int, Owned<cl_kernel>> kernels_;
};

}  // namespace

void check(cl_int status, const char* call) {
    if (status == CL_SUCCESS) return;
    static const std::map<cl_int, std::string> causes{
        {CL_DEVICE_NOT_AVAILABLE, "the device is not available"},
        {CL_MEM_OBJECT_ALLOCATION_FAILURE, "a buffer could not be allocated"},
        {CL_OUT_OF_RESOURCES, "the device is out of resources"},
        {CL_OUT_OF_HOST_MEMORY, "the host is out of memory"},
        {CL_INVALID_BUFFER_SIZE, "a buffer is larger than the device allows"},
        {CL_INVALID_WORK_GROUP_SIZE, "the group size is not supported"}};
    const auto known = causes.find(status);
    fail(call, known == causes.end() ? cat("OpenCL status ", status, ", which CL/cl.h names") : known->second,
         status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_INVALID_BUFFER_SIZE);
}

int device_count() { return static_cast<int>(devices().size()); }

bool has_gpu() { return !gpus().empty(); }

Card card(int index) {
    cl_device_id device = devices().at(index);
    const auto name = property<std::array<char, 1024>>(device, CL_DEVICE_NAME);
    const std::string identity = identity_of(device, index);
    const auto units = static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS).value_or(1));
    // ROCm gives the size of its first-level cache.
    const auto cache_bytes = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE).value_or(0);
    // The host's memory feeds about four of a card's compute units.
    const bool integrated = property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == cl_bool{CL_TRUE};
    return {name ? name->data() : "OpenCL device", identity,
            property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0),
            identity == "host" ? 2e7 : pixels_per_s({.compute_units = integrated ? std::min(units, 4) : units}),
            cache_bytes > 1U << 20U ? cache_bytes : 0};
}

std::unique_ptr<Device> open(int index) { return std::make_unique<OpenclDevice>(index); }

}  // namespace ptycho::gpu::opencl
