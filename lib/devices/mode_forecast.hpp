#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "devices/rank_devices.hpp"
#include "partition/plan.hpp"

/// What each partition.mode would cost, from its plan and fixed guesses. Nothing here is timed.
namespace ptycho {

struct ModeForecast {
    std::string refusal;  ///< why the mode has no plan; the rest is set only if this is empty
    double solve_s = 0;   ///< the iterations, without reading, start-up, joint rounds or writing
    double work = 0;      ///< frames solved, over those of the scan
    std::size_t subsets = 0;
    std::size_t device_bytes = 0;  ///< of the fullest rank
    int streamed_ranks = 0;
    std::size_t streamed_host_bytes = 0;  ///< of the fullest rank
    std::size_t bytes_per_iteration = 0;  ///< sent by all ranks together

    [[nodiscard]] bool fits() const { return refusal.empty(); }
};

struct Forecast {
    int iterations = 0;
    ModeForecast stitch;
    ModeForecast coupled;
    bool prefer_coupled = false;
    std::string reason;
};

/// `plan` is the job's own; the other mode is planned here, with its number of subsets left free.
Forecast forecast(const Config& config, ForwardModel model, std::span<const Point> positions_px,
                  const std::vector<RankDevice>& ranks, const Plan& plan);

/// One line.
std::string describe(const ModeForecast& mode);

}  // namespace ptycho
