#pragma once

#include <vector>

#include "config/config.hpp"
#include "core/archive.hpp"
#include "model/stages.hpp"

namespace ptycho {

struct ScheduleStep {
    Step step;
    /// If positive, the step ends once ten iterations have lowered the residual by less than this share of it.
    double tolerance = 0;
    int least_iterations = 0;
    /// Nor does it end above this share of its highest residual: the Difference Map searches on a high plateau.
    double share_of_peak = 1;
    /// If positive, the tolerance grows by its own size times the square of the step's iterations over this many. On
    /// measured frames the residual never stops falling, long after the picture has stopped changing.
    int patience = 0;
    /// Slow changes of phase converge last, and sooner with more. They hardly show in the residual.
    float most_momentum = 0.9F;
};

/// How one solve goes.
struct Schedule {
    std::vector<ScheduleStep> steps;  ///< each of at least one iteration
    bool update_probe = true;
    Constraints constraints{};
    /// Against a flat object, the probe would take up the sample's features, and the positions have nothing to go by.
    int with_first_probe = 2;
    int with_first_positions = 0;

    float photon = 1;           ///< what one adds to a frame
    bool quiets_noise = false;  ///< at the end, by quiet_noise
    /// A set-up that does not fit the data grows spikes in the object, on which the update of a shifted probe is
    /// unstable. A cap costs the fit nothing, as the probe takes up any scale.
    bool caps_spikes = false;
    /// Refinement would make up for a poor first probe by stretching and turning the whole scan.
    bool holds_position_map = false;

    [[nodiscard]] int most_iterations() const;
};

void transfer(Archive& archive, ScheduleStep& step);
void transfer(Archive& archive, Schedule& schedule);

Constraints constraints_of(const Config& config, Point pixel_m);

/// The job's steps, stated or default.
Schedule main_schedule(const Config& config, Point pixel_m);

/// How often stitched subsets are polished and stitched again, and how. The merged probe, which has
/// seen all frames, is better than any that a subset could find, so it stays fixed.
int joint_rounds(const Config& config);
Schedule joint_schedule(const Config& config, Point pixel_m);

}  // namespace ptycho
