#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/layout.hpp"

namespace ptycho {

struct RankBudget {
    std::size_t memory_bytes = 0;
    std::function<std::size_t(const ProblemSize&)> footprint;
};

struct PlanSettings {
    std::optional<int> subsets;  ///< none: the fewest that fit and leave no rank idle
    double overlap = 1.5;        ///< in scan steps
    double memory_divisor = 2.5;
    std::uint64_t seed = 1;
};

struct Subset {
    FrameList own;     ///< every frame is exactly one subset's own
    FrameList frames;  ///< those and the ones shared from neighbours
    int rank = 0;
    int wave = 0;
    std::size_t device_bytes = 0;
};

struct Plan {
    std::vector<Subset> subsets;  ///< wave by wave, and within a wave rank by rank
    std::size_t most_frames = 0;  ///< that a subset may hold, by the smallest rank's memory

    [[nodiscard]] int waves() const { return subsets.back().wave + 1; }
};

/// The memory rule: memory / divisor, where a frame counts as 8 bytes x pixels x modes. The smallest rank decides.
std::size_t most_frames(WaveForm wave, std::span<const RankBudget> ranks, double memory_divisor);

/// Cuts the scan into equal, overlapping subsets that obey the memory rule and whose true footprints fit their ranks.
/// For a given number of subsets, the cut does not depend on the ranks. Throws a DeviceError if nothing fits.
Plan make_plan(WaveForm wave, std::span<const Point> positions_px, std::span<const RankBudget> ranks,
               const PlanSettings& settings);

/// The plan in one line.
std::string describe(const Plan& plan);

}  // namespace ptycho
