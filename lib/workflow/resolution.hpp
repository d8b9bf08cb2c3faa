#pragma once

#include "config/config.hpp"
#include "log/json.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// These measure the resolution by Fourier ring correlation, and draw it in `plot` or, if that is empty, NAME-frc.png.

Json compare_results(const std::filesystem::path& first, const std::filesystem::path& second,
                     std::filesystem::path plot);

/// Reconstructs the even and the odd frames apart, and compares those results. Rank 0 gets the report. Collective.
Json compare_halves(const Communicator& world, const Config& config, std::filesystem::path plot);

}  // namespace ptycho
