#pragma once

#include <string>

#include "gpu/card.hpp"

namespace ptycho::gpu::cuda {

/// Asks NVML, if the node has it. It goes by UUID, because NVML's numbers ignore CUDA_VISIBLE_DEVICES.
Load load(const std::string& uuid);

}  // namespace ptycho::gpu::cuda
