#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/archive.hpp"
#include "model/backend.hpp"

namespace ptycho {

/// What one device made of the same iterations by the fused path and by the library's.
struct FftTrial {
    double fused_s = 0;  ///< per frame; 0 if the paths were not timed
    double library_s = 0;
    std::string fault;  ///< why the fused path is not to be trusted, if so
};

inline void transfer(Archive& archive, FftTrial& trial) {
    archive("fused_s", trial.fused_s)("library_s", trial.library_s)("fault", trial.fault);
}

/// Runs both paths, one after the other. A failure of either is a fault, and is not thrown.
FftTrial try_fft_paths(Backend& backend, const Layout& layout, DeviceBudget budget,
                       const std::function<double()>& clock_s);

struct FftVerdict {
    bool fuse = false;
    bool faulty = false;
    std::string reason;
};

/// One choice for all the devices of a kind, from their trials.
FftVerdict judge_fft_trials(std::span<const FftTrial> trials);

}  // namespace ptycho
