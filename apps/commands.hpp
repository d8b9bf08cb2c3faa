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

struct SeriesOptions {
    std::vector<std::string> scans;  ///< files and patterns
    std::vector<std::string> lists;  ///< text files of those
    bool carry_probe = false;
    bool dry_run = false;
    int index = -1;  ///< of the only scan to do, or -1 for all
    bool json = false;
};
/// Solves the scans that are not finished. Throws a JobError, after the table, if one failed or it was stopped.
void series(const Communicator& world, const ConfigSources& sources, const SeriesOptions& options);

/// Has the last event name the job's result, and give its summary.
void announce_result(const Communicator& world, const Config& config);

struct BenchOptions {
    std::vector<int> sizes{128, 256};
    std::vector<int> modes;  ///< empty for probe.modes
    int frames = 0;          ///< 0 chooses by the device
    bool json = false;
};
void bench(const Communicator& world, const Config& config, const BenchOptions& options);

/// The reader on the job's scan, beside a plain H5Dread loop.
void bench_reading(const Communicator& world, const Config& config, bool json);

struct InspectOptions {
    bool json = false;
    bool no_counts = false;
    int ranks = 0;  ///< 0 plans for the ranks that are running
    std::filesystem::path picture;
};
void inspect(const Communicator& world, const Config& config, const InspectOptions& options);

void orient(const Communicator& world, Config config, bool json);

/// What each rank would compute on.
void devices(const Communicator& world, const Config& config, bool json);

/// Every device against the reference. Throws a RunError, after the table, if one fails.
void verify(const Communicator& world, const Config& config, bool json);

struct FrcOptions {
    bool json = false;
    std::filesystem::path picture;  ///< empty for NAME-frc.png
};
void frc_of_results(const Communicator& world, const std::filesystem::path& first, const std::filesystem::path& second,
                    const FrcOptions& options);
/// Reconstructs the even and the odd frames apart, and correlates those results.
void frc_of_halves(const Communicator& world, const Config& config, const FrcOptions& options);

}  // namespace ptycho::commands
