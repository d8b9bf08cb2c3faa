#include "parallel/cores.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace ptycho {

namespace {

/// As for device.threads.
constexpr int most_threads = 1024;

int share_of_cores(const Communicator& node) {
    const std::vector<int> mine = allowed_cores();
    const auto sharing = std::ranges::count_if(node.all_gather(mine), [&](const std::vector<int>& other) {
        return std::ranges::find_first_of(mine, other) != mine.end();
    });
    return static_cast<int>(std::max<std::ptrdiff_t>(1, std::ssize(mine) / sharing));
}

}  // namespace

void allow_all_places() {
    cpu_set_t mask{};
    for (int place = 0; place < omp_get_num_places(); ++place) {
        std::vector<int> cores(omp_get_place_num_procs(place));
        omp_get_place_proc_ids(place, cores.data());
        for (const int core : cores) CPU_SET(core, &mask);
    }
    if (CPU_COUNT(&mask) > 0) sched_setaffinity(0, sizeof mask, &mask);
}

int share_of_quotas(std::span<const CpuQuota> mine, std::span<const std::vector<CpuQuota>> on_node) {
    double least = most_threads;
    for (const CpuQuota& quota : mine) {
        const auto sharing = std::ranges::count_if(on_node, [&](const std::vector<CpuQuota>& other) {
            return std::ranges::count(other, quota.cgroup, &CpuQuota::cgroup) > 0;
        });
        least = std::min(least, quota.cores / static_cast<double>(sharing));
    }
    return static_cast<int>(std::ceil(least));
}

int automatic_threads(const Communicator& world) {
    const Communicator node = world.node();
    const int cores = share_of_cores(node);
    const std::vector<CpuQuota> quotas = cpu_quotas();
    const int share = std::min(cores, share_of_quotas(quotas, node.all_gather(quotas)));
    // Of a list, the first is for the outermost loops. OpenMP's runtime warns of what is not a number.
    const char* const text = std::getenv("OMP_NUM_THREADS");
    const long stated = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    return stated > 0 ? static_cast<int>(std::min<long>(stated, most_threads)) : share;
}

}  // namespace ptycho
