#pragma once

#include <CL/cl.h>

#include <memory>
#include <type_traits>

#include "gpu/device.hpp"

namespace ptycho::gpu::opencl {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int(CL_API_CALL*)(Handle)>;

/// The handles that work on one device needs, borrowed.
struct CommandQueue {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
};

void check(cl_int status, const char* call);

/// The text of kernels/, which the build puts into the program.
const char* kernel_source();

std::unique_ptr<FftPlan> plan_vkfft(CommandQueue queue, FftSize size, Ledger& ledger);

}  // namespace ptycho::gpu::opencl
