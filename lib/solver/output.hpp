#pragma once

#include "solver/job.hpp"
#include "solver/outcome.hpp"

namespace ptycho {

/// Throws an InputError, before any work is done, if the result could not be saved or would destroy something.
void require_output(const Config& config);

/// Writes the result file, then its picture.
void save(const Job& job, const Plan& plan, const Outcome& outcome);

}  // namespace ptycho
