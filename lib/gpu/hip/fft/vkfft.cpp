#include "gpu/hip/runtime.hpp"
#include "gpu/vkfft_plan.hpp"

namespace ptycho::gpu::hip {
namespace {

struct StreamBinding {
    hipDevice_t device;
    hipStream_t stream;
    void* data = nullptr;

    void configure(VkFFTConfiguration& configuration) {
        configuration.device = &device;
        configuration.stream = &stream;
        configuration.num_streams = 1;  // without which it launches in the null stream
    }
    void aim(VkFFTLaunchParams& launch, const Buffer& buffer) {
        data = buffer.handle();
        launch.buffer = &data;
    }
    /// VkFFT unloads its kernels without waiting for them.
    void retire() const { static_cast<void>(hipStreamSynchronize(stream)); }
};

}  // namespace

std::unique_ptr<FftPlan> plan_fft(Device& device, int index, hipStream_t stream, FftSize size) {
    hipDevice_t handle{};
    if (const hipError_t status = hipDeviceGet(&handle, index); status != hipSuccess)
        fail("hipDeviceGet", hipGetErrorString(status), false);
    return std::make_unique<VkfftPlan<StreamBinding>>(StreamBinding{handle, stream}, size, device.ledger());
}

}  // namespace ptycho::gpu::hip
