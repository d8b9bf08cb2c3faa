#pragma once

#include <memory>

#include "gpu/device.hpp"
#include "model/backend.hpp"

namespace ptycho::gpu {

std::unique_ptr<Stages> make_stages(const Layout& layout, DeviceBudget budget, Device& device);

}  // namespace ptycho::gpu
