#pragma once

#include <memory>
#include <string>

#include "core/backend.hpp"
#include "gpu/device.hpp"

namespace ptycho::gpu {

/// The solver on any vendor's device, under the back end's name.
std::unique_ptr<Backend> make_backend(std::string name, std::unique_ptr<Device> device);

}  // namespace ptycho::gpu
