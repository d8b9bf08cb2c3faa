#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/backend.hpp"

/// The back ends of this build, by name.
namespace ptycho::backends {

/// "cuda" if it has a device, else "opencl" if it has a GPU, else "cpu".
std::string best();

/// Why best() passes over CUDA on a node that has an NVIDIA driver; otherwise empty.
std::string cuda_trouble();

/// 0 for a back end that was not built.
int device_count(const std::string& name);

/// Opens the device whose turn it is among `ids`, or among all if that is empty. `turn` is the rank's place among
/// the node's ranks. Throws a DeviceError that says what is missing.
std::unique_ptr<Backend> open(const std::string& name, const std::vector<int>& ids = {}, int turn = 0);

/// The most memory that a back end holds for a problem. It needs no device, so rank 0 can plan for the others.
std::size_t footprint(const std::string& name, const ProblemSize& size, Allowance allowance);

}  // namespace ptycho::backends
