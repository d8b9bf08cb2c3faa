#include <algorithm>
#include <iomanip>
#include <iostream>

#include "commands.hpp"
#include "core/benchmark.hpp"
#include "report.hpp"
#include "solver/devices.hpp"

namespace ptycho::commands {
namespace {

/// By default, enough frames that their exit waves come from main memory, as in a real job.
std::size_t frames_for(const Devices& devices, WaveForm wave, const Config& config, int asked) {
    const bool on_host = devices.backend->info().identity == "host";
    const std::size_t bytes = std::size_t{on_host ? 64U : 1024U} << 20U;
    const std::size_t most = most_frames(wave, budgets(devices.ranks), config.partition.memory_divisor);
    const std::size_t usual =
        std::max<std::size_t>(bytes / (8 * wave.size()), 32UL * (on_host ? devices.allowance.threads : 1));
    const std::size_t frames = asked > 0 ? asked : std::min(usual, most);
    if (frames == 0 || frames > most)
        throw DeviceError("the device memory holds ", most, " frames of ", wave.frame, "; lower --frames or --size");
    return frames;
}

void print_table(const Json& report) {
    std::cout << report["device"].get<std::string>() << "\n\n"
              << " size  frames  positions  iteration, us  FFT pair, us  iteration / pair\n";
    for (const Json& row : report["results"])
        std::cout << std::fixed << std::setprecision(2) << std::setw(5) << row["size"].get<int>() << std::setw(8)
                  << row["frames"].get<int>() << std::setw(11) << (row["subpixel"].get<bool>() ? "sub-pixel" : "whole")
                  << std::setw(15) << 1e6 * row["iteration_s"].get<double>() << std::setw(14)
                  << 1e6 * row["fft_pair_s"].get<double>() << std::setw(18) << row["fft_pairs"].get<double>() << '\n';
    std::cout << "\nTimes are per frame and mode.\n";
}

}  // namespace

void bench(const Communicator& world, const Config& config, const BenchOptions& options) {
    const Devices devices = open_devices(world, config);
    world.on_root([&] {
        Json report{{"backend", devices.ranks.front().backend},
                    {"device", describe({devices.ranks.front()}).front()},
                    {"threads", devices.allowance.threads}};
        for (const int size : options.sizes) {
            for (const bool subpixel : {false, true}) {
                if (config.solver.subpixel.value_or(subpixel) != subpixel) continue;
                const WaveForm wave{{size, size}, config.probe.modes.value_or(1), subpixel};
                const std::size_t frames = frames_for(devices, wave, config, options.frames);
                const IterationCost cost = measure_iteration(*devices.backend, wave, frames, devices.allowance);
                report["results"].push_back({{"size", size},
                                             {"frames", frames},
                                             {"subpixel", subpixel},
                                             {"iteration_s", cost.iteration_s},
                                             {"fft_pair_s", cost.fft_pair_s},
                                             {"fft_pairs", cost.in_fft_pairs()}});
            }
        }
        if (options.json)
            print_json(report);
        else
            print_table(report);
    });
}

}  // namespace ptycho::commands
