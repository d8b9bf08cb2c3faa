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
FftTrial trial_within(const Job& job, std::size_t memory_bytes) {
    const RankDevice& device = job.devices.ranks[job.world.rank()];
    const std::size_t wave_bytes = std::size_t{device.on_host ? 256U : 128U << 10U} << 10U;
    const std::size_t most =
        std::clamp<std::size_t>(wave_bytes / (8 * job.model().wave_size()), 1, job.scan.kept.size());
    const auto footprint = capacities({device}).front().footprint;
    for (std::size_t frames = most; frames > 0; frames /= 2) {
        const Layout layout = benchmark_layout(job.model(), frames);
        if (footprint(layout.size()) > memory_bytes) continue;
        const Stopwatch watch;
        return try_fft_paths(*job.devices.backend, layout, device.budget, [&] { return watch.elapsed_s(); });
    }
    return {};
}

std::vector<FftTrial> gather_fft_trials(const Communicator& world, const FftTrial& mine) {
    const auto fused_s = world.all_gather(mine.fused_s);
    const auto library_s = world.all_gather(mine.library_s);
    const auto faults = world.all_gather(mine.fault);
    std::vector<FftTrial> trials(world.size());
    for (int rank = 0; rank < world.size(); ++rank) trials[rank] = {fused_s[rank], library_s[rank], faults[rank]};
    return trials;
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

std::vector<bool> fft_paths(const Config& config, int rank, const Backend& backend, ForwardModel model) {
    const auto pinned = config.device.fuse.at(config.device.fuse.size() == 1 ? 0 : rank);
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

std::vector<std::string> choose_fft(Job& job, std::size_t memory_bytes) {
    const Communicator& world = job.world;
    std::vector<bool> paths;
    FftTrial trial;
    world.together([&] {
        paths = fft_paths(job.config, world.rank(), *job.devices.backend, job.model());
        if (paths.size() > 1) trial = trial_within(job, memory_bytes);
    });
    struct Options {
        bool first;
        bool open;
    };
    const auto options = world.all_gather(Options{paths.front(), paths.size() > 1});
    std::vector<RankDevice>& ranks = job.devices.ranks;
    std::map<std::string, std::vector<std::uint32_t>> kinds;
    for (int rank = 0; rank < world.size(); ++rank) {
        ranks[rank].budget.fuse = options[rank].first;
        if (options[rank].open) kinds[cat(ranks[rank].backend, " on ", ranks[rank].name)].push_back(rank);
    }
    const auto trials = kinds.empty() ? std::vector<FftTrial>{} : gather_fft_trials(world, trial);
    std::vector<std::string> warnings;
    for (const auto& [kind, members] : kinds) {
        const FftVerdict verdict = judge_fft_trials(picked(trials, members));
        for (const auto rank : members) ranks[rank].budget.fuse = verdict.fuse;
        const std::string line =
            cat("device.fft=auto takes \"", fft_name(verdict.fuse), "\" for ", kind, ": ", verdict.reason);
        if (verdict.faulty)
            warnings.push_back(line + "; check the device with ptycho-dm verify");
        else if (world.is_root())
            log::info(line);
    }
    job.devices.budget.fuse = ranks[world.rank()].budget.fuse;
    if (world.is_root()) log_fft_paths(ranks);
    return warnings;
}

}  // namespace ptycho
