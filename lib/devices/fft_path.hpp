#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "job/job.hpp"

namespace ptycho {

/// The word that device.fft has for a path.
inline const char* fft_name(bool fuse) { return fuse ? "fused" : "library"; }

/// The paths that device.fft leaves this rank for a wave, the fused one first. There are two only for a GPU back end
/// under "auto". Throws an InputError if the fused path is asked for and there is none.
std::vector<bool> fft_paths(const Config& config, int rank, const Backend& backend, ForwardModel model);

/// Settles every rank's DeviceBudget::fuse, by a trial within `memory_bytes` where it has two paths, and logs the
/// choice. Returns the warnings, which are not logged. Collective.
std::vector<std::string> choose_fft(Job& job, std::size_t memory_bytes);

}  // namespace ptycho
