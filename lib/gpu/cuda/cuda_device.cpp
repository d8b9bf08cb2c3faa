#include "gpu/cuda/cuda_device.hpp"

#include <cuda_runtime_api.h>
#include <cufft.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/error.hpp"
#include "gpu/cuda/kernel_table.hpp"

namespace ptycho::gpu::cuda {
namespace {

void check(cudaError_t status, const char* call) {
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion)
        throw DeviceError("this build has no code for the GPU; add its architecture to CMAKE_CUDA_ARCHITECTURES");
    if (status != cudaSuccess) fail(call, cudaGetErrorString(status), status == cudaErrorMemoryAllocation);
}

void check(cufftResult status, const char* call) {
    switch (status) {
        case CUFFT_SUCCESS:
            return;
        case CUFFT_ALLOC_FAILED:
            fail(call, "cuFFT could not allocate", true);
        case CUFFT_INVALID_SIZE:
            fail(call, "cuFFT does not support the size", false);
        case CUFFT_EXEC_FAILED:
            fail(call, "the transform did not run on the GPU", false);
        case CUFFT_SETUP_FAILED:
            fail(call, "cuFFT did not start", false);
        default:
            fail(call, cat("cufftResult ", static_cast<int>(status)), false);
    }
}

class CufftHandle {
public:
    CufftHandle() { check(cufftCreate(&handle_), "cufftCreate"); }
    CufftHandle(const CufftHandle&) = delete;
    CufftHandle& operator=(const CufftHandle&) = delete;
    ~CufftHandle() { cufftDestroy(handle_); }

    [[nodiscard]] cufftHandle get() const { return handle_; }

private:
    cufftHandle handle_ = 0;
};

class CufftPlan final : public FftPlan {
public:
    CufftPlan(Device& device, cudaStream_t stream, FftSize size) {
        std::array sizes{size.rows, size.columns};
        std::size_t work_bytes = 0;
        // The work area is allocated here and not by cuFFT, so that the ledger counts it.
        check(cufftSetAutoAllocation(plan_.get(), 0), "cufftSetAutoAllocation");
        const int distance = size.rows * size.columns;
        check(cufftMakePlanMany(plan_.get(), 2, sizes.data(), nullptr, 1, distance, nullptr, 1, distance, CUFFT_C2C,
                                size.planes, &work_bytes),
              "cufftMakePlanMany");
        if (work_bytes > 0) {
            work_ = device.allocate(work_bytes);
            check(cufftSetWorkArea(plan_.get(), work_.handle()), "cufftSetWorkArea");
        }
        check(cufftSetStream(plan_.get(), stream), "cufftSetStream");
    }

    void run(const Buffer& data, Direction direction) override {
        auto* values = static_cast<cufftComplex*>(data.handle());
        const int sign = direction == Direction::forward ? CUFFT_FORWARD : CUFFT_INVERSE;
        check(cufftExecC2C(plan_.get(), values, values, sign), "cufftExecC2C");
    }

private:
    CufftHandle plan_;
    Buffer work_;
};

/// The runtime's current device belongs to the thread, so one thread makes and uses a CudaDevice.
class CudaDevice final : public Device {
public:
    explicit CudaDevice(int index) : index_(index) {
        cudaStream_t stream = nullptr;
        cudaError_t status = cudaSetDevice(index);
        if (status == cudaSuccess) status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        if (status != cudaSuccess)
            throw DeviceError("CUDA device ", index, " cannot be used (", cudaGetErrorString(status),
                              "); run one rank per GPU, or choose others with device.ids");
        stream_.reset(stream);
    }

    [[nodiscard]] std::string name() const override {
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, index_), "cudaGetDeviceProperties");
        return properties.name;
    }

    /// The UUID, which unlike the PCI address also tells MIG instances apart.
    [[nodiscard]] std::string identity() const override {
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, index_), "cudaGetDeviceProperties");
        return join(std::vector<int>(std::begin(properties.uuid.bytes), std::end(properties.uuid.bytes)), ".");
    }

    [[nodiscard]] std::size_t free_bytes() const override {
        std::size_t free = 0;
        std::size_t total = 0;
        check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
        // cuFFT loads its code later, and cudaMalloc rounds each buffer up.
        return free - std::min(free, free / 32 + (std::size_t{256} << 20U));
    }

    Buffer allocate(std::size_t bytes) override {
        void* pointer = nullptr;
        check(cudaMalloc(&pointer, bytes), "cudaMalloc");
        return {pointer, [](void* memory) { cudaFree(memory); }, {ledger(), bytes}};
    }

    void upload(const Buffer& to, std::size_t offset, const void* from, std::size_t bytes) override {
        copy(static_cast<char*>(to.handle()) + offset, from, bytes, cudaMemcpyHostToDevice);
    }

    void download(const Buffer& from, void* to, std::size_t bytes) override {
        copy(to, from.handle(), bytes, cudaMemcpyDeviceToHost);
    }

    std::unique_ptr<FftPlan> plan_fft(FftSize size) override {
        return std::make_unique<CufftPlan>(*this, stream_.get(), size);
    }

private:
    void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
        check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "cudaMemcpyAsync");
        check(cudaStreamSynchronize(stream_.get()), "cudaStreamSynchronize");
    }

    void enqueue(Kernel kernel, Grid grid, std::initializer_list<Argument> arguments) override {
        addresses_.clear();
        for (const Argument& argument : arguments) addresses_.push_back(const_cast<void*>(argument.value));
        check(cudaLaunchKernel(entry_point(kernel), dim3(grid.x, grid.y), dim3(GROUP_SIZE), addresses_.data(), 0,
                               stream_.get()),
              "cudaLaunchKernel");
    }

    int index_;
    std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_{nullptr, cudaStreamDestroy};
    std::vector<void*> addresses_;
};

}  // namespace

int device_count() {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

bool has_driver() {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess && version > 0;
}

std::string absence() {
    int count = 0;
    return has_driver() ? cudaGetErrorString(cudaGetDeviceCount(&count)) : "there is no NVIDIA driver";
}

std::unique_ptr<Device> open(int index) { return std::make_unique<CudaDevice>(index); }

}  // namespace ptycho::gpu::cuda
