#if __has_include(<hipfft/hipfft.h>)
#include <hipfft/hipfft.h>
#else
#include <hipfft.h>
#endif

#include "gpu/hip/runtime.hpp"
#include "gpu/library_plan.hpp"

namespace ptycho::gpu::hip {
namespace {

struct Hipfft {
    using Handle = hipfftHandle;
    using Result = hipfftResult;
    using Stream = hipStream_t;
    using Value = hipfftComplex;

    static constexpr auto prefix = "hipfft";
    static constexpr Result success = HIPFFT_SUCCESS;
    static constexpr Result alloc_failed = HIPFFT_ALLOC_FAILED;
    static constexpr Result internal_error = HIPFFT_INTERNAL_ERROR;
    static constexpr Result planning_failed = HIPFFT_PARSE_ERROR;  // whatever the cause
    static constexpr Result invalid_size = HIPFFT_INVALID_SIZE;
    static constexpr Result exec_failed = HIPFFT_EXEC_FAILED;
    static constexpr auto complex_to_complex = HIPFFT_C2C;
    static constexpr int forward = HIPFFT_FORWARD;
    static constexpr int inverse = HIPFFT_BACKWARD;

    static constexpr auto create = hipfftCreate;
    static constexpr auto destroy = hipfftDestroy;
    static constexpr auto set_auto_allocation = hipfftSetAutoAllocation;
    static constexpr auto make_plan = hipfftMakePlanMany;
    static constexpr auto set_work_area = hipfftSetWorkArea;
    static constexpr auto set_stream = hipfftSetStream;
    static constexpr auto execute = hipfftExecC2C;
};

}  // namespace

std::unique_ptr<FftPlan> plan_fft(Device& device, int /*index*/, hipStream_t stream, FftSize size) {
    return std::make_unique<LibraryPlan<Hipfft>>(device, stream, size);
}

}  // namespace ptycho::gpu::hip
