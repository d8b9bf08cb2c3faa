#pragma once

#include <functional>
#include <vector>

#include "solver/recipe.hpp"
#include "solver/refiner.hpp"

namespace ptycho {

/// Follows the recipe from the model just set, and returns each iteration's residual. With a refiner, the windows
/// follow it. `after_each` is told how many iterations are done. The run ends early if a residual is not finite, and
/// then so is the last one returned. With a coupling, the residuals are all ranks' together.
std::vector<double> iterate(Stages& stages, const Recipe& recipe, Refiner* refiner,
                            const std::function<void(int done)>& after_each, Coupling* coupling = nullptr);

/// The sum of squared amplitude errors of the object and probe as they stand. The exit waves are lost.
double model_residual(Stages& stages);

}  // namespace ptycho
