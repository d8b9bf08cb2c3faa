#include "distributed/reconstruction.hpp"

#include <algorithm>
#include <cmath>

#include "log/log.hpp"

namespace ptycho {

void Outcome::warn(const std::string& warning) {
    log::warning(warning);
    warnings.push_back(warning);
}

void Outcome::give_up(const std::string& reason) {
    hopeless = true;
    throw RunError(reason);
}

void Outcome::require_finite(const std::string& solve, const SubsetOutcome& subset) {
    if (!std::isfinite(subset.misfit_sums.residual))
        give_up(cat(solve, " went non-finite by iteration ", subset.error.size(),
                    "; mask any hot pixels, and check the first probe and the positions"));
}



}  // namespace ptycho
