#pragma once

#include <functional>
#include <optional>

#include "job/job.hpp"

namespace ptycho {

/// What a solve begins with.
struct Start {
    Probe probe;                      ///< job.wave().modes modes, the same on every rank
    std::optional<double> defocus_m;  ///< as stated or found by trials; none with probe.file
    /// On rank 0 only, and empty without object.file: the first object in any region of the grid of
    /// scan.positions_px, negative corners included. It is 1 where the file has nothing or was unlit. It reads the
    /// file, so it may throw an InputError.
    std::function<Image<Complex>(Region)> object;
};

/// Refuses keys of the start that contradict each other, and resolves probe.modes, for which it may open probe.file.
void settle_start(Config& config);

/// Start::object, for rank 0.
std::function<Image<Complex>(Region)> initial_object(const Job& job);

/// Only rank 0 opens the files. Collective.
Start find_start(const Job& job);

}  // namespace ptycho
