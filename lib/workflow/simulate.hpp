#pragma once

#include "simulate/simulate.hpp"

namespace ptycho {

struct SimulateOptions {
    Simulation simulation;
    std::filesystem::path output;
    bool overwrite = false;
};

void write_simulated_scan(const SimulateOptions& options);

}  // namespace ptycho
