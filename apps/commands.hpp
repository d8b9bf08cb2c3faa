#pragma once

#include <filesystem>

#include "config/config.hpp"
#include "parallel/communicator.hpp"
#include "simulate/simulate.hpp"

/// The subcommands. Each is collective, and rank 0 alone prints.
namespace ptycho::commands {

struct SimulateOptions {
    Simulation simulation;
    std::filesystem::path output;
    bool overwrite = false;
};
void simulate(const Communicator& world, const SimulateOptions& options);

struct BenchOptions {
    std::vector<int> sizes{128, 256};
    int frames = 0;  ///< 0 chooses by the device
    bool json = false;
};
void bench(const Communicator& world, const Config& config, const BenchOptions& options);

}  // namespace ptycho::commands
