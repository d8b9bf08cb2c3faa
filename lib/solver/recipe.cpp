#include "solver/recipe.hpp"

#include <algorithm>

namespace ptycho {

int Recipe::most_iterations() const {
    int total = 0;
    for (const Phase& phase : phases) total += phase.step.iterations;
    return total;
}

Limits limits_of(const Config& config, Point pixel_m) {
    Limits limits;
    if (const auto& amplitude = config.object.amplitude) {
        limits.least_amplitude = static_cast<float>(amplitude->least);
        limits.most_amplitude = static_cast<float>(amplitude->most);
    }
    if (const auto& diameter_m = config.probe.support_m) {
        limits.support_per_row = static_cast<float>(2 * pixel_m.row / *diameter_m);
        limits.support_per_column = static_cast<float>(2 * pixel_m.column / *diameter_m);
    }
    return limits;
}

Recipe main_recipe(const Config& config, Point pixel_m) {
    Recipe recipe{.phases = {}, .update_probe = config.probe.update, .limits = limits_of(config, pixel_m)};
    for (const Step& step : config.solver.steps)
        if (step.iterations > 0) recipe.phases.push_back({step});
    if (recipe.phases.empty())
        recipe.phases = {
            {.step = {Algorithm::dm, 200}, .tolerance = 0.02, .least_iterations = 40, .share_of_peak = 0.6},
            {.step = {Algorithm::ml, 500}, .tolerance = 3e-4, .least_iterations = 40}};
    recipe.with_first_positions = std::min(20, recipe.most_iterations() / 3);
    return recipe;
}

int joint_rounds(const Config& config) {
    return config.partition.joint_rounds.value_or(config.solver.steps.empty() ? 1 : 0);
}

Recipe joint_recipe(const Config& config, Point pixel_m) {
    return {.phases = {{.step = {Algorithm::ml, 200}, .tolerance = 3e-4, .least_iterations = 30}},
            .update_probe = false,
            .limits = limits_of(config, pixel_m)};
}

}  // namespace ptycho
