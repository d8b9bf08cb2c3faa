#pragma once

#include <filesystem>
#include <string>

#include "config/config.hpp"
#include "log/json.hpp"
#include "parallel/communicator.hpp"

namespace ptycho {

/// These are collective, and rank 0 gets the report.

/// What each rank would compute on.
Json list_devices(const Communicator& world, const Config& config);

/// Checks every device against the reference and, if `full`, against the CPU's general path at real frame sizes.
Json verify_devices(const Communicator& world, const Config& config, bool full);

/// The larger of the relative RMS differences of two results' objects and probes, as they stand. For one rank.
double results_apart(const std::filesystem::path& first, const std::filesystem::path& second);

struct BenchOptions {
    std::vector<int> sizes{128, 256};
    std::vector<int> modes;  ///< empty for probe.modes
    int frames = 0;          ///< 0 chooses by the device
    std::vector<std::string> algorithms{"dm"};
    bool refine = false;
    std::vector<int> batches{0};  ///< frames in a GPU's batch; 0 leaves it to the back end
    bool real_case = false;       ///< whether ml with four modes and refinement comes first, at the last size
};

/// These are collective, and rank 0 gets the report.

/// Times an iteration on each device, beside a bare FFT pair.
Json bench_devices(const Communicator& world, const Config& config, const BenchOptions& options);

/// Times the reader on the job's scan, beside a plain H5Dread loop.
Json bench_reading(const Communicator& world, const Config& config);

}  // namespace ptycho
