#pragma once

#include <optional>

#include "devices/mode_forecast.hpp"
#include "devices/rank_devices.hpp"
#include "partition/plan.hpp"
#include "scan/scan.hpp"

namespace ptycho {

/// What reading every frame shows.
struct Counts {
    Image<float> mean_frame;  ///< negative where no frame is valid
    std::size_t masked_pixels = 0;
    double total = 0;
    double least = 0;  ///< in one frame
    double most = 0;
    FrameList blank_frames;
};

struct Inspection {
    Scan scan;  ///< its notes also hold what the counts and the plan gave cause to say
    std::optional<Counts> counts;
    std::vector<RankDevice> ranks;
    std::optional<Plan> plan;          ///< for the job's partition.mode
    std::optional<Forecast> forecast;  ///< with the plan
};

/// Understands a scan and plans for the given ranks, on this rank alone. It solves nothing.
Inspection inspect(const Config& config, std::vector<RankDevice> ranks, bool read_frames);

}  // namespace ptycho
