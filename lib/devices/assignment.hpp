#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "devices/backends.hpp"

/// Which device each rank of a node takes. A launcher may show each rank other devices under the same numbers, so
/// they are told apart by identity alone.
namespace ptycho {

/// The devices that one rank sees. Empty for a rank that wants none.
using DeviceView = std::vector<backends::Visible>;

/// What device.ids leaves of each view: a list in its own order, and otherwise the least loaded first. A device's
/// load is as the first rank to see it found it. Throws a DeviceError if more is asked for than is there.
std::vector<DeviceView> allowed_devices(std::vector<DeviceView> views, const Config::Device& wanted);

struct Placement {
    std::vector<std::optional<backends::Visible>> devices;  ///< by rank, as that rank sees it
    std::vector<std::string> idle;                          ///< the names of the allowed devices that no rank takes
};

/// Ranks take a list in turn. Otherwise they spread as evenly as their views allow, least loaded device first.
Placement place_ranks(const std::vector<DeviceView>& views, const Config::Device& wanted);

}  // namespace ptycho
