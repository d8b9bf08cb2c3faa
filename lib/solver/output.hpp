#pragma once

#include <string>
#include <utility>
#include <vector>

#include "solver/waves.hpp"

namespace ptycho {

/// What rank 0 knows when the solving is over.
struct Outcome {
    Tile whole;
    std::vector<Solution> solutions;  ///< their tiles have gone into `whole`
    double misfit = 0;
    double defocus_m = 0;
    std::vector<std::size_t> peak_device_bytes;  ///< by rank
    std::vector<std::pair<std::string, double>> timings_s;
};

/// Throws an InputError, before any work is done, if the result could not be saved or would destroy something.
void require_output(const Config& config);

/// Writes the result file, then its picture.
void save(const Job& job, const Plan& plan, Outcome outcome);

}  // namespace ptycho
