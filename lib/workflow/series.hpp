#pragma once

#include <functional>

#include "config/config.hpp"
#include "log/json.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

struct SeriesOptions {
    std::vector<std::string> scans;  ///< files and patterns
    std::vector<std::string> lists;  ///< text files of those
    bool carry_probe = false;
    bool dry_run = false;
    double wait_s = 0;  ///< for a new scan
    int index = -1;     ///< of the only scan to do, or -1 for all
};

/// Solves the scans that are not finished, and gives rank 0's `report` a row for each. It then throws a JobError if one
/// failed or it was stopped. Collective.
void solve_series(const Communicator& world, const ConfigSources& sources, const SeriesOptions& options,
                  const std::function<void(const Json& rows)>& report);

}  // namespace ptycho
