#include "gpu/cuda/kernel_table.hpp"

#define WAVEFRONT ptycho::gpu::cuda::warp_size

// clang-format off
#include "dialect.h"
#include "difference_map.h"
#include "line_fft.h"
#include "fused_waves.h"
// clang-format on

namespace ptycho::gpu::cuda {

const void* entry_point(Kernel kernel) {
#define PTYCHO_ADDRESS(name) reinterpret_cast<const void*>(&::name),
    static const void* const addresses[] = {PTYCHO_KERNELS(PTYCHO_ADDRESS)};
#undef PTYCHO_ADDRESS
    return addresses[static_cast<int>(kernel)];
}

}  // namespace ptycho::gpu::cuda
