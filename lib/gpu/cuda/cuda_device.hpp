#pragma once

#include <memory>
#include <string>

#include "gpu/card.hpp"
#include "gpu/device.hpp"

namespace ptycho::gpu::cuda {

/// 0 where there is no driver, or one that is too old.
int device_count();

bool has_driver();

/// Why device_count() is 0, in the runtime's words.
std::string absence();

Card card(int index);

std::unique_ptr<Device> open(int index);

/// Asks NVML, if the node has it. It goes by UUID, because NVML's numbers ignore CUDA_VISIBLE_DEVICES.
Load load(const std::string& uuid);

}  // namespace ptycho::gpu::cuda
