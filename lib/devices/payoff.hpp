#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "config/config.hpp"

/// Whether a job is large enough to pay for GPUs. It rests on fixed estimates and never on a timing, so that a job
/// gets the same back end, and so the same bits, on every run.
namespace ptycho {

struct Workload {
    double pixels = 0;  ///< of all frames
    int modes = 1;
    int iterations = 0;
};

Workload workload_of(const Config& config, std::size_t frames, Shape frame);

/// The time that a GPU back end takes to make its context, kernels and FFT plans.
double start_up_s(const std::string& backend);

/// What a rank could work at.
struct RankOffer {
    double cpu_pixels_per_s = 0;
    double pixels_per_s = 0;  ///< on its share of its GPU or, with none, on the CPU
    double start_up_s = 0;    ///< 0 with no GPU
    bool automatic = false;   ///< whether the rank may be moved to the CPU
};

struct Payoff {
    bool use_gpus = false;
    std::string reason;  ///< "takes ...: ...", for the log
};

/// One answer for all automatic ranks. With no workload, any GPU pays.
Payoff weigh_gpus(std::span<const RankOffer> ranks, const std::optional<Workload>& work);

}  // namespace ptycho
