#pragma once

#include "config/config.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// The whole job, from the scan to the result file and its picture. It resumes from any checkpoint. If it is
/// asked to stop, it throws a JobError with that status. Collective.
void reconstruct(const Communicator& world, const Config& config);

/// Whether a run of this job has begun and not ended, even if its result is there. It is false once another run
/// has put a result in its way.
bool has_checkpoint(const Config& config);

}  // namespace ptycho
