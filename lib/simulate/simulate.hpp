#pragma once

#include <cstdint>
#include <filesystem>

namespace ptycho {

struct Simulation {
    int frames = 1024;
    int size = 64;  ///< of a square frame
    double photons = 1e6;
    std::uint64_t seed = 1;
    bool subpixel = false;
    bool before_focus = false;
};

/// Writes a CXI scan with its object, probe, positions and defocus under /entry_1/truth. Returns that defocus.
double simulate(const Simulation& settings, const std::filesystem::path& path);

}  // namespace ptycho
