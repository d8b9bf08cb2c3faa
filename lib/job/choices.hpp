#pragma once

#include <optional>

#include "devices/rank_devices.hpp"
#include "scan/flaws.hpp"
#include "solver/schedule.hpp"

namespace ptycho {

/// What a run decides where the settings leave it open. The checkpoint keeps all of it, so that a resumed run repeats
/// no trial and follows no new default. The result keeps it as settings.
struct Choices {
    ForwardModel model;
    Flaws flaws;  ///< those that are left out
    Schedule schedule;
    Schedule joint_schedule;
    int joint_rounds = 0;
    std::vector<RankDevice> ranks;  ///< those of the run that made the plan
    Plan plan;
    Probe initial_probe;
    std::optional<double> defocus_m;  ///< as stated or found by trials; none with probe.file
};

void transfer(Archive& archive, Choices& choices);

/// probe.modes or, for "auto", those of probe.file, which it opens.
int initial_modes(const Config& config);

/// The settings with each "auto" replaced that shaped the result, so that they describe the run exactly.
Config resolved_config(const Config& config, const Choices& choices, const std::vector<RankDevice>& ranks,
                       Point beam_px);

}  // namespace ptycho
