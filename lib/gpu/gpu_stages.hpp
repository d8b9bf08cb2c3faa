#pragma once

#include <memory>

#include "core/backend.hpp"
#include "gpu/device.hpp"

namespace ptycho::gpu {

std::unique_ptr<Stages> make_stages(const Layout& layout, Allowance allowance, Device& device);

}  // namespace ptycho::gpu
