#include "gpu/opencl/opencl_device.hpp"

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "gpu/opencl/runtime.hpp"

namespace ptycho::gpu::opencl {
namespace {

// From the extensions cl_amd_device_attribute_query and cl_khr_device_uuid, which old headers lack.
constexpr cl_device_info amd_free_memory_kib = 0x4039;
constexpr cl_device_info amd_topology = 0x4037;
constexpr cl_device_info khr_uuid = 0x106A;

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

class OpenclDevice final : public Device {
public:
    explicit OpenclDevice(int index) : index_(index), device_(devices().at(index)) {
        if (property<std::size_t>(device_, CL_DEVICE_MAX_WORK_GROUP_SIZE).value_or(0) < GROUP_SIZE)
            throw DeviceError("OpenCL device ", index, " cannot run groups of ", int{GROUP_SIZE},
                              " threads; choose another with device.ids, or set device.backend=cpu");
        cl_int status = CL_SUCCESS;
        context_.reset(clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status));
        check(status, "clCreateContext");
        queue_.reset(clCreateCommandQueue(context_.get(), device_, 0, &status));
        check(status, "clCreateCommandQueue");
    }
    OpenclDevice(const OpenclDevice&) = delete;
    OpenclDevice& operator=(const OpenclDevice&) = delete;
    ~OpenclDevice() override { clFinish(queue_.get()); }

    [[nodiscard]] std::string name() const override {
        const auto text = property<std::array<char, 1024>>(device_, CL_DEVICE_NAME);
        return text ? text->data() : "OpenCL device";
    }

    [[nodiscard]] std::string identity() const override {
        if (property<cl_device_type>(device_, CL_DEVICE_TYPE) == cl_device_type{CL_DEVICE_TYPE_CPU}) return "host";
        if (const auto uuid = property<std::array<cl_uint, 4>>(device_, khr_uuid)) return join(*uuid, ".");
        if (const auto place = property<std::array<cl_uint, 6>>(device_, amd_topology))
            return cat("pci ", place->back());
        return cat("opencl ", index_);
    }

    /// The standard has no query for free memory. Without AMD's, a tenth of the total is left to others.
    [[nodiscard]] std::size_t free_bytes() const override {
        if (const auto free_kib = property<std::array<std::size_t, 2>>(device_, amd_free_memory_kib))
            return free_kib->front() * 1024;
        return property<cl_ulong>(device_, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0) / 10 * 9;
    }

    Buffer allocate(std::size_t bytes) override {
        cl_int status = CL_SUCCESS;
        cl_mem memory = clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
        check(status, "clCreateBuffer");
        return {memory, [](void* handle) { clReleaseMemObject(static_cast<cl_mem>(handle)); }, {ledger(), bytes}};
    }

    void upload(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) override {
        check(clEnqueueWriteBuffer(queue_.get(), static_cast<cl_mem>(to.handle()), CL_TRUE, offset, bytes, from, 0,
                                   nullptr, nullptr),
              "clEnqueueWriteBuffer");
    }

    void download(const Buffer& from, void* to, std::size_t bytes) override {
        check(clEnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(from.handle()), CL_TRUE, 0, bytes, to, 0, nullptr,
                                  nullptr),
              "clEnqueueReadBuffer");
    }

    std::unique_ptr<FftPlan> plan_fft(FftSize size) override {
        return plan_vkfft({device_, context_.get(), queue_.get()}, size, ledger());
    }

private:
    void enqueue(Kernel kernel, Grid grid, std::initializer_list<Argument> arguments) override {
        if (kernels_.empty()) compile();
        cl_kernel compiled = kernels_[static_cast<int>(kernel)].get();
        cl_uint place = 0;
        for (const Argument& argument : arguments)
            check(clSetKernelArg(compiled, place++, argument.bytes, argument.value), "clSetKernelArg");
        const std::array<std::size_t, 2> group{GROUP_SIZE, 1};
        const std::array<std::size_t, 2> all{group[0] * grid.x, group[1] * grid.y};
        check(clEnqueueNDRangeKernel(queue_.get(), compiled, 2, nullptr, all.data(), group.data(), 0, nullptr, nullptr),
              "clEnqueueNDRangeKernel");
    }

    /// Put off until the first launch, so that planning a job compiles nothing.
    void compile() {
        cl_int status = CL_SUCCESS;
        const char* source = kernel_source();
        const Owned<cl_program> program(clCreateProgramWithSource(context_.get(), 1, &source, nullptr, &status),
                                        clReleaseProgram);
        check(status, "clCreateProgramWithSource");
        if (clBuildProgram(program.get(), 1, &device_, "-cl-std=CL1.2", nullptr, nullptr) != CL_SUCCESS) {
            std::vector<char> log(1U << 20U);
            clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, log.size() - 1, log.data(), nullptr);
            fail("clBuildProgram", log.data(), false);
        }
#define PTYCHO_NAME(name) #name,
        for (const char* kernel : {PTYCHO_KERNELS(PTYCHO_NAME)}) {
            kernels_.emplace_back(clCreateKernel(program.get(), kernel, &status), clReleaseKernel);
            check(status, "clCreateKernel");
        }
#undef PTYCHO_NAME
    }

    int index_;
    cl_device_id device_;
    Owned<cl_context> context_{nullptr, clReleaseContext};
    Owned<cl_command_queue> queue_{nullptr, clReleaseCommandQueue};
    std::vector<Owned<cl_kernel>> kernels_;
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

std::unique_ptr<Device> open(int index) { return std::make_unique<OpenclDevice>(index); }

}  // namespace ptycho::gpu::opencl
