#pragma once

#include <functional>
#include <span>
#include <vector>

#include "config/config.hpp"
#include "core/stages.hpp"

namespace ptycho {

int total_iterations(std::span<const Step> steps);

/// Runs the steps from the model just set, and returns each iteration's residual. `after_each` is told how many
/// iterations are done. The run ends early if a residual is not finite, and then so is the last one returned.
std::vector<double> iterate(Stages& stages, std::span<const Step> steps, bool update_probe,
                            const std::function<void(int done)>& after_each);

/// The sum of squared amplitude errors of the object and probe as they stand. The exit waves are lost.
double model_residual(Stages& stages);

}  // namespace ptycho
