#include "gpu/vkfft_plan.hpp"

#include "gpu/opencl/runtime.hpp"

namespace ptycho::gpu::opencl {
namespace {

struct QueueBinding {
    CommandQueue queue;
    cl_mem data = nullptr;

    void configure(VkFFTConfiguration& configuration) {
        configuration.device = &queue.device;
        configuration.context = &queue.context;
    }
    void aim(VkFFTLaunchParams& launch, const Buffer& buffer) {
        data = static_cast<cl_mem>(buffer.handle());
        launch.commandQueue = &queue.queue;
        launch.buffer = &data;
    }
    /// Until queued work ends, OpenCL keeps the buffers that it uses, though the ledger counts them as freed.
    void retire() const { clFinish(queue.queue); }
};

}  // namespace

std::unique_ptr<FftPlan> plan_vkfft(CommandQueue queue, FftSize size, Ledger& ledger) {
    return std::make_unique<VkfftPlan<QueueBinding>>(QueueBinding{queue}, size, ledger);
}

}  // namespace ptycho::gpu::opencl
