#include <algorithm>
#include <iomanip>
#include <iostream>

#include "commands.hpp"
#include "devices/fft_path.hpp"
#include "devices/rank_devices.hpp"
#include "report.hpp"
#include "verify/benchmark.hpp"

namespace ptycho::commands {
namespace {

/// By default, enough frames that their exit waves come from main memory, as in a real job.
std::size_t frames_for(const RankDevice& device, ForwardModel model, const Config& config, int asked) {
    const std::size_t bytes = std::size_t{device.on_host ? 64U : 1024U} << 20U;
    const std::size_t most = most_frames(model, capacities({device}), config.partition.memory_divisor);
    const std::size_t usual =
        std::max<std::size_t>(bytes / (8 * model.wave_size()), 32UL * (device.on_host ? device.budget.threads : 1));
    const std::size_t frames = asked > 0 ? asked : std::min(usual, most);
    if (frames == 0 || frames > most)
        throw DeviceError("the device memory holds ", most, " frames of ", model.frame,
                          "; lower --frames, --size or --modes");
    return frames;
}

struct BenchCase {
    ForwardModel model;
    std::size_t frames = 0;
    bool fuse = false;
};

std::vector<BenchCase> bench_cases(const Devices& devices, int rank, const Config& config,
                                   const BenchOptions& options) {
    std::vector<BenchCase> cases;
    for (const int size : options.sizes) {
        for (const int modes : options.modes.empty() ? std::vector{config.probe.modes.value_or(1)} : options.modes) {
            for (const bool subpixel : {false, true}) {
                if (config.solver.subpixel.value_or(subpixel) != subpixel) continue;
                const ForwardModel model{{size, size}, modes, subpixel};
                for (const bool fuse : fft_paths(config, rank, *devices.backend, model))
                    cases.push_back({model, frames_for(devices.ranks[rank], model, config, options.frames), fuse});
            }
        }
    }
    return cases;
}

Json bench_row(const Devices& devices, const BenchCase& one, double copy_bytes_per_s) {
    DeviceBudget budget = devices.budget;
    budget.fuse = one.fuse;
    const IterationCost cost = measure_iteration(*devices.backend, one.model, one.frames, budget);
    const double frames_per_s = 1 / (cost.iteration_s * one.model.modes);
    const double bytes = devices.backend->bytes_per_pixel(benchmark_layout(one.model, one.frames).size(), budget);
    const double bytes_per_s = bytes * static_cast<double>(one.model.frame.size()) * frames_per_s;
    return {{"size", one.model.frame.rows},
            {"modes", one.model.modes},
            {"frames", one.frames},
            {"subpixel", one.model.subpixel},
            {"fft", fft_name(one.fuse)},
            {"frames_per_s", frames_per_s},
            {"iteration_s", cost.iteration_s},
            {"fft_pair_s", cost.fft_pair_s},
            {"fft_pairs", cost.in_fft_pairs()},
            {"bytes_per_pixel", bytes},
            {"bandwidth_share", copy_bytes_per_s > 0 ? bytes_per_s / copy_bytes_per_s : 0}};
}

Json bench_device(const Devices& devices, int rank, const std::vector<BenchCase>& cases) {
    const RankDevice& device = devices.ranks[rank];
    const std::string line = describe({device}).front();
    const double copy_bytes_per_s = devices.backend->copy_bytes_per_s(devices.budget);
    Json report{{"rank", rank},
                {"node", node_name()},
                {"backend", device.backend},
                {"device", cat("rank ", rank, line.substr(line.find(':')))},
                {"threads", device.budget.threads},
                {"copy_bytes_per_s", copy_bytes_per_s}};
    for (const BenchCase& one : cases) report["results"].push_back(bench_row(devices, one, copy_bytes_per_s));
    return report;
}

/// A node's devices take turns, as they may share its cores and memory. A rank whose device a lower one has gets -1.
int bench_turn(const Communicator& world, const Devices& devices) {
    const Communicator node = world.node();
    const DeviceInfo info = devices.backend->info();
    const auto all = node.all_gather(cat(info.backend, ' ', info.identity, ' ', info.name));
    return std::ranges::find(all, all[node.rank()]) - all.begin() == node.rank() ? node.rank() : -1;
}

void print_bench_table(const Json& device) {
    std::cout << device["device"].get<std::string>() << "; copies at "
              << rounded(device["copy_bytes_per_s"].get<double>() / 1e9) << " GB/s\n\n"
              << " size  modes  frames  positions     path   frames/s  iteration, us  FFT pair, us  iteration / pair"
                 "  bytes/pixel  of bandwidth\n";
    for (const Json& row : device["results"]) {
        const auto figure = [&](const char* key, int width, int digits, double factor = 1) {
            std::cout << std::fixed << std::setprecision(digits) << std::setw(width) << factor * row[key].get<double>();
        };
        figure("size", 5, 0);
        figure("modes", 7, 0);
        figure("frames", 8, 0);
        std::cout << std::setw(11) << (row["subpixel"].get<bool>() ? "sub-pixel" : "whole") << std::setw(9)
                  << row["fft"].get<std::string>();
        figure("frames_per_s", 11, 0);
        figure("iteration_s", 15, 2, 1e6);
        figure("fft_pair_s", 14, 2, 1e6);
        figure("fft_pairs", 18, 2);
        figure("bytes_per_pixel", 13, 0);
        figure("bandwidth_share", 13, 0, 100);
        std::cout << "%\n";
    }
    std::cout << '\n';
}

}  // namespace

void bench(const Communicator& world, const Config& config, const BenchOptions& options) {
    const Devices devices = open_devices(world, config);
    const int my_turn = bench_turn(world, devices);
    std::vector<BenchCase> cases;
    world.together([&] { cases = bench_cases(devices, world.rank(), config, options); });
    std::string mine;
    for (int turn = 0, last = std::ranges::max(world.all_gather(my_turn)); turn <= last; ++turn)
        world.together([&] {
            if (turn == my_turn)
                mine = bench_device(devices, world.rank(), cases).dump(-1, ' ', false, Json::error_handler_t::replace);
        });
    const auto texts = world.all_gather(mine);
    world.on_root([&] {
        Json all;
        for (const std::string& text : texts)
            if (!text.empty()) all.push_back(Json::parse(text));
        if (options.json) {
            Json report;
            for (const char* key : {"backend", "device", "threads", "results"}) report[key] = all.front()[key];
            report["devices"] = all;
            return print_json(report);
        }
        for (const Json& device : all) print_bench_table(device);
        std::cout << "Times are per frame and mode. Bytes are counted, per iteration and for all modes.\n";
    });
}

}  // namespace ptycho::commands
