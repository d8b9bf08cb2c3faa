#include "solver/schedule.hpp"

#include <algorithm>

namespace ptycho {
namespace {

/// In the near field, slow changes of the phase converge last and hardly show in the misfit, so `ml` gets more time.
ScheduleStep default_ml(const Config& config, int least, int most) {
    if (config.geometry.near_field) least = most = 3 * most;
    return {.step = {Algorithm::ml, most},
            .tolerance = 3e-4,
            .least_iterations = least,
            .patience = 50,
            .most_momentum = config.geometry.near_field ? 0.99F : 0.96F};
}

}  // namespace

int Schedule::most_iterations() const {
    int total = 0;
    for (const ScheduleStep& one : steps) total += one.step.iterations;
    return total;
}

void transfer(Archive& archive, ScheduleStep& step) {
    archive("algorithm", step.step.algorithm)("iterations", step.step.iterations)("tolerance", step.tolerance);
    archive("least_iterations", step.least_iterations)("share_of_peak", step.share_of_peak)("patience", step.patience)(
        "most_momentum", step.most_momentum);
}

void transfer(Archive& archive, Schedule& schedule) {
    Constraints& limits = schedule.constraints;
    archive("steps", schedule.steps)("photon", schedule.photon)("quiets_noise", schedule.quiets_noise)(
        "update_probe", schedule.update_probe);
    archive("caps_spikes", schedule.caps_spikes)("holds_position_map", schedule.holds_position_map);
    archive("with_first_probe", schedule.with_first_probe)("with_first_positions", schedule.with_first_positions);
    archive("least_amplitude", limits.least_amplitude)("most_amplitude", limits.most_amplitude);
    archive("support_per_row", limits.support_per_row)("support_per_column", limits.support_per_column);
}

Constraints constraints_of(const Config& config, Point pixel_m) {
    Constraints constraints;
    if (const auto& amplitude = config.object.amplitude) {
        constraints.least_amplitude = static_cast<float>(amplitude->least);
        constraints.most_amplitude = static_cast<float>(amplitude->most);
    }
    if (const auto& diameter_m = config.probe.support_m) {
        constraints.support_per_row = static_cast<float>(2 * pixel_m.row / *diameter_m);
        constraints.support_per_column = static_cast<float>(2 * pixel_m.column / *diameter_m);
    }
    return constraints;
}

Schedule main_schedule(const Config& config, Point pixel_m) {
    Schedule schedule{.steps = {}, .update_probe = config.probe.update, .constraints = constraints_of(config, pixel_m)};
    for (const Step& step : config.solver.steps)
        if (step.iterations > 0) schedule.steps.push_back({step});
    schedule.quiets_noise = schedule.caps_spikes = schedule.steps.empty();
    if (schedule.steps.empty())
        schedule.steps = {{.step = {Algorithm::dm, 100}, .tolerance = 0.03, .least_iterations = 20, .patience = 30},
                          default_ml(config, 90, 500)};

    schedule.with_first_positions = std::min(20, schedule.most_iterations() / 3);
    return schedule;
}

int joint_rounds(const Config& config) {
    return config.partition.joint_rounds.value_or(config.solver.steps.empty() ? 1 : 0);
}

Schedule joint_schedule(const Config& config, Point pixel_m) {
    return {.steps = {default_ml(config, 40, 200)},
            .update_probe = false,
            .constraints = constraints_of(config, pixel_m),
            .quiets_noise = config.solver.steps.empty()};
}

}  // namespace ptycho
