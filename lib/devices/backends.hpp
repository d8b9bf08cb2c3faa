#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "model/backend.hpp"

/// The back ends of this build, by name.
namespace ptycho::backends {

/// A device that this process can see.
struct Visible {
    int index;
    std::string name, identity;           ///< as in DeviceInfo
    std::size_t total_bytes, used_bytes;  ///< the second is 0 if unknown
    int busy_percent;                     ///< 0 if unknown
    double pixels_per_s;                  ///< as in DeviceInfo
};

inline void transfer(Archive& archive, Visible& one) {
    archive("index", one.index)("name", one.name)("identity", one.identity)("total_bytes", one.total_bytes);
    archive("used_bytes", one.used_bytes)("busy_percent", one.busy_percent)("pixels_per_s", one.pixels_per_s);
}

/// The back ends of this build in the order of preference, which ends with "cpu".
std::vector<std::string> built();

/// In the order of their indices; none for a back end that was not built. It creates no context.
std::vector<Visible> visible(const std::string& backend);

/// "cuda" or "hip" if it has a device, else "opencl" if it has a GPU, else "cpu".
std::string best();

/// For each back end that best() passes over although the node has its driver: its name, and why.
std::vector<std::string> passed_over();

/// 0 for a back end that was not built.
int device_count(const std::string& name);

/// Throws a DeviceError that says what is missing. "cpu" takes any index.
std::unique_ptr<Backend> open(const std::string& name, int index = 0);

/// The most memory that a back end holds for a problem. It needs no device, so rank 0 can plan for the others.
std::size_t footprint(const std::string& name, const ProblemSize& size, DeviceBudget budget);

}  // namespace ptycho::backends
