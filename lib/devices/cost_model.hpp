#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "config/config.hpp"
#include "model/layout.hpp"

/// Whether a job is large enough to pay for GPUs. It rests on fixed estimates and never on a timing, so that a job
/// gets the same back end, and so the same bits, on every run.
namespace ptycho {

/// The guessed speeds of each rank.
struct Links {
    static constexpr double network_bytes_per_s = 3e9;  ///< a quarter of 100 Gbit/s, as a node's ranks share it
    static constexpr double network_latency_s = 2e-5;
    static constexpr double pcie_bytes_per_s = 1e10;  ///< in each direction
};

struct Workload {
    double pixels = 0;  ///< of all frames
    int modes = 1;
    int iterations = 0;
};

Workload workload_of(const Config& config, std::size_t frames, ForwardModel model);

/// The time that a GPU back end takes to make its context, kernels and FFT plans.
double start_up_s(const std::string& backend);

/// What a rank could work at.
struct RankOffer {
    double cpu_pixels_per_s = 0;
    double pixels_per_s = 0;  ///< on its share of its GPU or, with none, on the CPU
    double start_up_s = 0;    ///< 0 with no GPU
    bool automatic = false;   ///< whether the rank may be moved to the CPU
};

struct GpuChoice {
    bool use_gpus = false;
    std::string reason;  ///< "takes ...: ...", for the log
};

/// One answer for all automatic ranks. With no workload, any GPU pays.
GpuChoice weigh_gpus(std::span<const RankOffer> ranks, const std::optional<Workload>& work);

}  // namespace ptycho
