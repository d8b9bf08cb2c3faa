#pragma once

#include <functional>
#include <string>
#include <vector>

#include "verify/comparison.hpp"

namespace ptycho {

/// A run on a problem, and what the reference gives for it.
struct DeviceCheck {
    reference::Problem problem;
    std::function<reference::Trace(Stages&, const reference::Problem&)> run;
    double tolerance = 0;
    reference::Trace expected{};
};

/// Every stage on each awkward problem, and then a small job through the solver's own iteration. With `full`,
/// also every stage at real frame sizes, where the CPU's general path stands in for the reference.
std::vector<DeviceCheck> device_checks(bool full);

struct Verdict {
    reference::Difference difference;
    bool same_bits = false;
    std::string fault;  ///< empty if the check is passed
};

/// Runs the check twice. A device's error becomes the fault.
Verdict run_check(Backend& backend, const DeviceCheck& check);

}  // namespace ptycho
