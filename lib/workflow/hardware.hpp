#pragma once

#include "config/config.hpp"
#include "log/json.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// These are collective, and rank 0 gets the report.

/// What each rank would compute on.
Json list_devices(const Communicator& world, const Config& config);

/// Checks every device against the reference.
Json verify_devices(const Communicator& world, const Config& config);

struct BenchOptions {
    std::vector<int> sizes{128, 256};
    std::vector<int> modes;  ///< empty for probe.modes
    int frames = 0;          ///< 0 chooses by the device
};

/// These are collective, and rank 0 gets the report.

/// Times an iteration on each device, beside a bare FFT pair.
Json bench_devices(const Communicator& world, const Config& config, const BenchOptions& options);

/// Times the reader on the job's scan, beside a plain H5Dread loop.
Json bench_reading(const Communicator& world, const Config& config);

}  // namespace ptycho
