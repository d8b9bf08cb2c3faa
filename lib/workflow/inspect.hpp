#pragma once

#include <optional>

#include "devices/cost_model.hpp"
#include "devices/rank_devices.hpp"
#include "partition/plan.hpp"
#include "scan/scan.hpp"
#include "start/orientations.hpp"

namespace ptycho {

/// What reading every frame shows.
struct Counts {
    Image<float> mean_frame;  ///< negative where no frame is valid
    std::size_t masked_pixels = 0;
    double total = 0;
    double least = 0;  ///< in one frame
    double most = 0;
    FrameList blank_frames;
    Flaws flaws;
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

/// The mean frame, the mask and the subsets.
void draw(const Inspection& found, const std::filesystem::path& path);

/// So many ranks like this one or, for 0, those that are running. Collective.
std::vector<RankDevice> ranks_to_plan_for(const Communicator& world, const Config& config, int ranks);

/// All orientations, the best first. Any stated defocus is left aside, as its sign goes with them. Collective.
std::vector<OrientationFit> find_orientations(const Communicator& world, const Config& config);

}  // namespace ptycho
