#include <vkFFT.h>

#include "core/text.hpp"
#include "gpu/opencl/runtime.hpp"

namespace ptycho::gpu::opencl {
namespace {

class VkfftPlan final : public FftPlan {
public:
    VkfftPlan(Queue queue, FftSize size, Ledger& ledger)
        : queue_(queue), bytes_(sizeof(cl_float2) * size.rows * size.columns * size.planes) {
        VkFFTConfiguration configuration{};
        configuration.FFTdim = 2;
        configuration.size[0] = size.columns;
        configuration.size[1] = size.rows;
        configuration.numberBatches = size.planes;
        // VkFFT keeps these three pointers.
        configuration.device = &queue_.device;
        configuration.context = &queue_.context;
        configuration.bufferSize = &bytes_;
        // Twiddle factors from a table, as the native sine and cosine have no promised accuracy.
        configuration.useLUT = 1;
        check_result(initializeVkFFT(&application_, configuration), "initializeVkFFT");
        if (application_.configuration.allocateTempBuffer != 0)
            work_ = {ledger, application_.configuration.tempBufferSize[0]};
    }
    VkfftPlan(const VkfftPlan&) = delete;
    VkfftPlan& operator=(const VkfftPlan&) = delete;
    ~VkfftPlan() override { deleteVkFFT(&application_); }

    void run(const Buffer& data, Direction direction) override {
        data_ = static_cast<cl_mem>(data.handle());
        VkFFTLaunchParams launch{};
        launch.commandQueue = &queue_.queue;
        launch.buffer = &data_;
        check_result(VkFFTAppend(&application_, direction == Direction::forward ? -1 : 1, &launch), "VkFFTAppend");
    }

private:
    static void check_result(VkFFTResult result, const char* call) {
        if (result != VKFFT_SUCCESS)
            fail(call, cat("VkFFTResult ", static_cast<int>(result), ", which vkFFT.h names"),
                 result == VKFFT_ERROR_FAILED_TO_ALLOCATE);
    }

    Queue queue_;
    std::uint64_t bytes_;
    cl_mem data_ = nullptr;
    VkFFTApplication application_{};
    Ledger::Entry work_;
};

}  // namespace

std::unique_ptr<FftPlan> plan_vkfft(Queue queue, FftSize size, Ledger& ledger) {
    return std::make_unique<VkfftPlan>(queue, size, ledger);
}

}  // namespace ptycho::gpu::opencl
