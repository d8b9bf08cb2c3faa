#include "devices/fft_path.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "core/stopwatch.hpp"
#include "devices/backends.hpp"
#include "devices/fft_trial.hpp"
#include "log/log.hpp"
#include "verify/benchmark.hpp"

namespace ptycho {
namespace {

/// A GPU gets enough exit waves to overflow its cache. An OpenCL device on the host's cores is slow, and gets few.
FftTrial trial_within(const Devices& devices, ForwardModel model, std::size_t all_frames, std::size_t memory_bytes) {
    const RankDevice& device = devices.own();
    const std::size_t wave_bytes = std::size_t{device.on_host ? 256U : 128U << 10U} << 10U;
    const std::size_t most = std::clamp<std::size_t>(wave_bytes / (8 * model.wave_size()), 1, all_frames);
    const auto footprint = capacities({device}).front().footprint;
    for (std::size_t frames = most; frames > 0; frames /= 2) {
        const Layout layout = benchmark_layout(model, frames);
        if (footprint(layout.size()) > memory_bytes) continue;
        const Stopwatch watch;
        return try_fft_paths(*devices.backend, layout, device.budget, [&] { return watch.elapsed_s(); });
    }
    return {};
}

void log_fft_paths(const std::vector<RankDevice>& ranks) {
    std::vector<std::string> parts;
    for (const bool fuse : {true, false})
        if (const auto count = std::ranges::count(ranks, fuse, [](const RankDevice& one) { return one.budget.fuse; });
            count > 0)
            parts.push_back(count == std::ssize(ranks) ? fft_name(fuse)
                                                       : cat(fft_name(fuse), " on ", count, " of the ranks"));
    log::info("FFT path: " + join(parts));
}

}  // namespace

std::vector<bool> fft_paths(const Config::Device& wanted, int rank, const Backend& backend, ForwardModel model) {
    const auto pinned = wanted.fuse.at(wanted.fuse.size() == 1 ? 0 : rank);
    const std::string name = backend.info().backend;
    if (!backend.can_fuse(model)) {
        if (pinned.value_or(false))
            throw InputError("device.fft is \"fused\", but the ", name, " back end has no fused path for frames of ",
                             model.frame, " with ", model.modes, model.modes == 1 ? " mode" : " modes",
                             "; set device.fft=auto, or crop the frames to a power of two such as 128");
        return {false};
    }
    if (pinned || name == "cpu") return {pinned.value_or(true)};
    return {true, false};
}

void choose_fft(const Communicator& world, const Config::Device& wanted, Devices& devices, ForwardModel model,
                std::size_t frames, std::size_t memory_bytes) {
    std::vector<bool> paths;
    FftTrial trial;
    world.together([&] {
        paths = fft_paths(wanted, world.rank(), *devices.backend, model);
        if (paths.size() > 1) trial = trial_within(devices, model, frames, memory_bytes);
    });
    struct Options {
        bool first;
        bool open;
    };
    const auto options = world.all_gather(Options{paths.front(), paths.size() > 1});
    std::vector<RankDevice>& ranks = devices.ranks;
    std::map<std::string, std::vector<std::uint32_t>> kinds;
    for (int rank = 0; rank < world.size(); ++rank) {
        ranks[rank].budget.fuse = options[rank].first;
        if (options[rank].open) kinds[cat(ranks[rank].backend, " on ", ranks[rank].name)].push_back(rank);
    }
    const auto trials = kinds.empty() ? std::vector<FftTrial>{} : world.all_gather(trial);

    for (const auto& [kind, members] : kinds) {
        const FftVerdict verdict = judge_fft_trials(picked(trials, members));
        for (const auto rank : members) ranks[rank].budget.fuse = verdict.fuse;
        const std::string line =
            cat("device.fft=auto takes \"", fft_name(verdict.fuse), "\" for ", kind, ": ", verdict.reason);
        if (!world.is_root()) continue;
        if (verdict.faulty)
            log::warning(line + "; check the device with ptycho-dm verify");
        else
            log::info(line);
    }

    if (world.is_root()) log_fft_paths(ranks);
}

}  // namespace ptycho
