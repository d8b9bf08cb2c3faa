#pragma once

#include <span>
#include <vector>

#include "core/host.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// Under OMP_PROC_BIND or OMP_PLACES, OpenMP's runtime binds the program to its first place before `main`, and threads
/// would inherit that. This allows them all its places. Call it before any thread is started.
void allow_all_places();

/// The threads that a rank's part of the quotas keeps busy, given those of each rank on its node, itself included.
int share_of_quotas(std::span<const CpuQuota> mine, std::span<const std::vector<CpuQuota>> on_node);

/// OMP_NUM_THREADS, or else this rank's share of the cores and of the CPU time that it may use. Collective.
int automatic_threads(const Communicator& world);

}  // namespace ptycho
