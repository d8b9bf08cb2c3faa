#pragma once

#include "distributed/reconstruction.hpp"
#include "job/job.hpp"

namespace ptycho {

/// What the result's summary says too, and the settings as the run resolved them.
struct Findings {
    Config resolved;
    std::size_t iterations = 0;
    double worst_disagreement = 0;
    double correction_px = 0;
    Bounds corners_px;  ///< of the windows as they have come to lie
};

/// The files that a job reads. Those that it does without are empty.
std::vector<std::filesystem::path> input_files(const Config& config);

/// Writes the picture and the report beside a result that is already whole, so a failure is only a warning.
void present(const Job& job, const Plan& plan, const Outcome& outcome, const Findings& findings);

}  // namespace ptycho
