#pragma once

#include <hip/hip_runtime_api.h>

#include <memory>

#include "gpu/device.hpp"

/// What hipcc made of kernels.hip, which the build puts into the program.
extern "C" const void* ptycho_hip_code_object();

namespace ptycho::gpu::hip {

/// By hipFFT or VkFFT, whichever the build found.
std::unique_ptr<FftPlan> plan_fft(Device& device, int index, hipStream_t stream, FftSize size);

}  // namespace ptycho::gpu::hip
