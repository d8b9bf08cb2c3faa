#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "devices/rank_devices.hpp"

namespace ptycho {

/// The word that device.fft has for a path.
inline const char* fft_name(bool fuse) { return fuse ? "fused" : "library"; }

/// The paths that device.fft leaves this rank for a model, the fused one first. There are two only for a GPU back end
/// under "auto". Throws an InputError if the fused path is asked for and there is none.
std::vector<bool> fft_paths(const Config::Device& wanted, int rank, const Backend& backend, ForwardModel model);

/// Settles every rank's DeviceBudget::fuse, and logs the choice. Where a rank has two paths, it makes a trial of at
/// most so many frames and bytes. Collective.
void choose_fft(const Communicator& world, const Config::Device& wanted, Devices& devices, ForwardModel model,
                std::size_t frames, std::size_t memory_bytes);

}  // namespace ptycho
