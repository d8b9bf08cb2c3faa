#pragma once

#include <iostream>
#include <vector>

#include "workflow/hardware.hpp"
#include "workflow/series.hpp"

/// What the commands print. Those that take a Communicator are collective, and rank 0 alone prints.
namespace ptycho::commands {

inline std::string text_of(const Json& value) { return printable(value.get<std::string>()); }

/// As JSON, or through `for_people`.
inline void print_report(const Communicator& world, const Json& report, bool json,
                         const std::function<void(const Json&)>& for_people) {
    world.on_root([&] {
        if (json)
            std::cout << json_text(report, 2) << '\n';
        else
            for_people(report);
        std::cout.flush();
    });
}

void print_bench(const Json& report);
void print_bench_of_reading(const Json& report);
void print_devices(const Json& report);
void print_resolution(const Json& report);

struct InspectOptions {
    bool json = false;
    bool no_counts = false;
    int ranks = 0;  ///< 0 plans for the ranks that are running
    std::filesystem::path picture;
};

struct VerifyOptions {
    bool full = false;
    std::vector<std::filesystem::path> results;
};

void inspect(const Communicator& world, const Config& config, const InspectOptions& options);
void orient(const Communicator& world, const Config& config, bool json);
/// These throw, after the table, if a scan or a device fails.
void series(const Communicator& world, const ConfigSources& sources, const SeriesOptions& options, bool json);
void verify(const Communicator& world, const Config& config, const VerifyOptions& options, bool json);

}  // namespace ptycho::commands
