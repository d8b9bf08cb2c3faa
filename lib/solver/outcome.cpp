#include "solver/outcome.hpp"

#include <algorithm>

#include "log/log.hpp"

namespace ptycho {

void Outcome::warn(const std::string& warning) {
    log::warning(warning);
    warnings.push_back(warning);
}

void Outcome::clock(const std::string& phase) {
    const auto known = std::ranges::find(timings_s, phase, &std::pair<std::string, double>::first);
    (known != timings_s.end() ? *known : timings_s.emplace_back(phase, 0)).second += watch_.lap_s();
}

}  // namespace ptycho
