#include "core/host.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <memory>
#include <optional>
#include <sstream>

#include "core/text.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

/// The rest of the first line that starts with `label`.
std::string line_after(const fs::path& file, std::string_view label) {
    std::ifstream in(file);
    for (std::string line; std::getline(in, line);)
        if (line.starts_with(label)) return line.substr(label.size());
    return {};
}

std::optional<std::size_t> number_after(const fs::path& file, std::string_view label = "") {
    std::istringstream rest(line_after(file, label));
    std::size_t number = 0;
    return rest >> number ? std::optional(number) : std::nullopt;
}

struct Cgroup {
    fs::path folder;
    bool unified;  ///< version 2
};

/// The process's cgroups that may have this controller, and all their parents.
std::vector<Cgroup> cgroups(const fs::path& root, std::string_view controller) {
    std::vector<Cgroup> all;
    std::ifstream lines(root / "proc/self/cgroup");
    for (std::string id, controllers, path;
         std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
        const bool unified = controllers.empty();
        if (!unified && cat(',', controllers, ',').find(cat(',', controller, ',')) == std::string::npos) continue;
        all.push_back({root / "sys/fs/cgroup" / (unified ? "" : controller), unified});
        for (const auto& part : fs::path(path).relative_path()) all.push_back({all.back().folder / part, unified});
    }
    return all;
}

struct CgroupFiles {
    const char* limit;
    const char* usage;
    const char* prefix;  ///< of the lines in memory.stat that count the children too
};
constexpr CgroupFiles version_1{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"};
constexpr CgroupFiles version_2{"memory.max", "memory.current", ""};

std::size_t left_in(const fs::path& folder, const CgroupFiles& files) {
    const auto limit = number_after(folder / files.limit);
    if (!limit) return std::numeric_limits<std::size_t>::max();
    // The usage includes cached files, which the kernel gives up before it kills anything.
    std::size_t used = number_after(folder / files.usage).value_or(0);
    for (const char* cache : {"active_file ", "inactive_file "})
        used -= std::min(used, number_after(folder / "memory.stat", cat(files.prefix, cache)).value_or(0));
    return *limit - std::min(*limit, used);
}

}  // namespace

std::size_t available_memory_bytes(const fs::path& root) {
    const auto available_kib = number_after(root / "proc/meminfo", "MemAvailable:");
    std::size_t least = available_kib ? *available_kib * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const auto& [folder, unified] : cgroups(root, "memory"))
        least = std::min(least, left_in(folder, unified ? version_2 : version_1));
    return least;
}

std::size_t peak_resident_bytes() { return number_after("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

void return_freed_memory(std::size_t from_bytes) {
    // These are the bounds between which glibc moves the threshold by itself.
    const auto threshold = static_cast<int>(std::clamp<std::size_t>(from_bytes, 128U << 10U, 32U << 20U));
    mallopt(M_MMAP_THRESHOLD, threshold);      // NOLINT(concurrency-mt-unsafe)
    mallopt(M_TRIM_THRESHOLD, 2 * threshold);  // NOLINT(concurrency-mt-unsafe)
}

void prefer_huge_pages(void* start, std::size_t bytes) {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    if (std::align(huge_page, huge_page, start, bytes) != nullptr)
        madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

std::vector<int> allowed_cores() {
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0) return {0};
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core)
        if (CPU_ISSET(core, &mask)) cores.push_back(core);
    return cores;
}

std::vector<CpuQuota> cpu_quotas(const fs::path& root) {
    std::vector<CpuQuota> quotas;
    for (const auto& [folder, unified] : cgroups(root, "cpu")) {
        // With no limit, the quota is "max" or -1.
        std::istringstream text(unified ? line_after(folder / "cpu.max", "")
                                        : cat(line_after(folder / "cpu.cfs_quota_us", ""), ' ',
                                              line_after(folder / "cpu.cfs_period_us", "")));
        double quota_us = 0;
        double period_us = 0;
        struct stat status {};
        if (text >> quota_us >> period_us && quota_us > 0 && period_us > 0 && stat(folder.c_str(), &status) == 0)
            quotas.push_back({status.st_ino, quota_us / period_us});
    }
    return quotas;
}

std::string node_name() {
    utsname system{};
    return uname(&system) == 0 ? system.nodename : "unknown";
}

std::string processor_name() {
    const std::string rest = line_after("/proc/cpuinfo", "model name");
    return rest.empty() ? "CPU" : std::string(trimmed(std::string_view(rest).substr(rest.find(':') + 1)));
}

}  // namespace ptycho
