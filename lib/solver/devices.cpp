#include "solver/devices.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "backends/backends.hpp"
#include "cpu/host.hpp"
#include "log/log.hpp"

namespace ptycho {
namespace {

template <class T>
const T& for_rank(const std::vector<T>& values, int rank, int ranks, const char* key) {
    if (values.size() == 1) return values.front();
    if (std::ssize(values) != ranks)
        throw InputError(key, " lists ", values.size(), " entries, but the job has ", ranks,
                         " ranks; give one value, or one per rank");
    return values[rank];
}

int share_of_cores(const Communicator& node) {
    const std::vector<int> mine = cpu::allowed_cores();
    const auto sharing = std::ranges::count_if(node.all_gather(mine), [&](const std::vector<int>& other) {
        return std::ranges::find_first_of(mine, other) != mine.end();
    });
    return static_cast<int>(std::max<std::ptrdiff_t>(1, std::ssize(mine) / sharing));
}

}  // namespace

std::size_t rounded_down_coarsely(std::size_t bytes) {
    const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 1);
    return bytes / step * step;
}

Devices open_devices(const Communicator& world, const Config& config) {
    const Communicator node = world.node();
    Devices devices;
    DeviceInfo info;
    world.together([&] {
        const std::string& name = for_rank(config.device.backend, world.rank(), world.size(), "device.backend");
        const std::string chosen = name == "auto" ? backends::best() : name;
        const std::vector<int>& ids = config.device.ids;
        const int count = std::max(1, backends::device_count(chosen));
        devices.backend = backends::open(chosen, ids.empty() ? node.rank() % count : ids[node.rank() % ids.size()]);
        info = devices.backend->info();
        if (const auto trouble = name == "auto" && node.is_root() ? backends::cuda_trouble() : ""; !trouble.empty())
            log::warning(cat("rank ", world.rank(), " cannot use CUDA (", trouble, "), and runs on ", info.backend));
    });
    // Only now has every rank's context taken its part of a shared device.
    const auto sharing = std::ranges::count(node.all_gather(info.identity), info.identity);
    world.together([&] {
        const auto limit = for_rank(config.device.memory_limit, world.rank(), world.size(), "device.memory_limit");
        devices.allowance.memory_bytes =
            limit ? *limit : rounded_down_coarsely(devices.backend->free_bytes() / sharing);
    });
    devices.allowance.threads = config.device.threads.value_or(share_of_cores(node));

    const auto kinds = world.all_gather(info.backend);
    const auto names = world.all_gather(info.name);
    const auto allowances = world.all_gather(devices.allowance);
    const bool on_host = info.identity == "host";
    const auto hosts = world.all_gather(int{on_host});
    const auto speeds =
        world.all_gather(info.pixels_per_s * (on_host ? devices.allowance.threads : 1 / static_cast<double>(sharing)));
    for (int rank = 0; rank < world.size(); ++rank)
        devices.ranks.push_back({kinds[rank], names[rank], allowances[rank], speeds[rank], hosts[rank] != 0});
    return devices;
}

std::vector<RankDevice> imagined_ranks(const Communicator& world, Config config, int ranks) {
    const Config::Device given = config.device;
    // A stated memory needs no device, so a login node can plan for GPUs that it does not have.
    const bool queried = std::ranges::any_of(given.memory_limit, std::logical_not{});
    config.device.backend = {queried || given.backend.front() == "auto" ? given.backend.front() : "cpu"};
    config.device.memory_limit = {std::nullopt};
    const RankDevice here = open_devices(world, config).ranks.front();
    std::vector<RankDevice> all(ranks, here);
    world.together([&] {
        for (int rank = 0; rank < ranks; ++rank) {
            const std::string& name = for_rank(given.backend, rank, ranks, "device.backend");
            if (name != "auto" && name != here.backend) all[rank] = {name, "a device of the job", here.allowance};
            const auto limit = for_rank(given.memory_limit, rank, ranks, "device.memory_limit");
            all[rank].allowance.memory_bytes = limit.value_or(here.allowance.memory_bytes);
        }
    });
    return all;
}

std::vector<RankBudget> budgets(const std::vector<RankDevice>& ranks) {
    std::vector<RankBudget> all;
    all.reserve(ranks.size());
    for (const RankDevice& rank : ranks)
        all.push_back(
            {rank.allowance.memory_bytes,
             [rank](const ProblemSize& size) { return backends::footprint(rank.backend, size, rank.allowance); },
             rank.pixels_per_s});
    return all;
}

PlanSettings plan_settings(const Config& config) {
    return {config.partition.subsets, config.partition.overlap, config.partition.memory_divisor, config.solver.seed};
}

std::string backend_names(const std::vector<RankDevice>& ranks) {
    std::set<std::string> names;
    for (const RankDevice& rank : ranks) names.insert(rank.backend);
    return join(names, "+");
}

std::vector<std::string> describe(const std::vector<RankDevice>& ranks) {
    const auto text = [&](std::size_t rank) {
        const auto& [backend, name, allowance, speed, on_host] = ranks[rank];
        return cat(backend, " on ", name, ", ", bytes_text(allowance.memory_bytes), ", ", allowance.threads,
                   allowance.threads == 1 ? " thread" : " threads");
    };
    std::vector<std::string> lines;
    for (std::size_t first = 0, end = 1; first < ranks.size(); first = end++) {
        while (end < ranks.size() && text(end) == text(first)) ++end;
        lines.push_back(end - first == 1 ? cat("rank ", first, ": ", text(first))
                                         : cat("ranks ", first, " to ", end - 1, ", each: ", text(first)));
    }
    return lines;
}

}  // namespace ptycho
