#include "gpu/cuda/kernel_table.hpp"

#define WAVEFRONT ptycho::gpu::cuda::warp_size

#include "all.h"

namespace ptycho::gpu::cuda {

const void* entry_point(CompiledKernel kernel) {
#define PTYCHO_ADDRESS(name) reinterpret_cast<const void*>(&::name),
#define PTYCHO_FUSED_ADDRESS(name, side) PTYCHO_ADDRESS(name##_##side)
    static const void* const addresses[] = {PTYCHO_KERNELS(PTYCHO_ADDRESS)
                                                PTYCHO_FUSED_KERNELS_OF_ALL_SIDES(PTYCHO_FUSED_ADDRESS)};
    return addresses[kernel.index()];
}

}  // namespace ptycho::gpu::cuda
