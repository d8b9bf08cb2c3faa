#include "core/host.hpp"

#include <unistd.h>

#include <fstream>

#include "catch.hpp"
#include "core/text_file.hpp"
#include "devices/rank_devices.hpp"
#include "io/pending_file.hpp"
#include "parallel/cores.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

struct Folder {
    fs::path path = fs::temp_directory_path() / cat("ptycho-test-", getpid());

    Folder() { fs::create_directories(path); }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }

    void put(const fs::path& name, const std::string& text) const {
        fs::create_directories((path / name).parent_path());
        std::ofstream(path / name) << text;
    }
};

TEST_CASE("the memory is the least that the node and each cgroup above the process have left") {
    const Folder root;
    root.put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
    CHECK(available_memory_bytes(root.path) == 8'192'000);

    root.put("proc/self/cgroup", "0::/job/step\n");
    root.put("sys/fs/cgroup/job/step/memory.max", "max\n");
    root.put("sys/fs/cgroup/job/memory.max", "5000000\n");
    root.put("sys/fs/cgroup/job/memory.current", "3000000\n");
    root.put("sys/fs/cgroup/job/memory.stat", "anon 1000000\ninactive_file 1500000\nactive_file 500000\n");
    CHECK(available_memory_bytes(root.path) == 4'000'000);

    root.put("proc/self/cgroup", "5:cpu:/\n4:memory:/old\n");
    root.put("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "700000\n");
    CHECK(available_memory_bytes(root.path) == 700'000);
}

TEST_CASE("ranks share each CPU quota above them, and the least share counts") {
    const Folder root;
    const auto quotas_in = [&](const std::string& cgroups) {
        root.put("proc/self/cgroup", cgroups);
        return cpu_quotas(root.path);
    };
    const auto share_of_first = [](const std::vector<std::vector<CpuQuota>>& ranks) {
        return share_of_quotas(ranks.front(), ranks);
    };
    root.put("sys/fs/cgroup/job/cpu.max", "800000 100000\n");
    root.put("sys/fs/cgroup/job/free/cpu.max", "max 100000\n");
    root.put("sys/fs/cgroup/job/tight/cpu.max", "75000 50000\n");
    const auto free = quotas_in("0::/job/free\n");
    const auto tight = quotas_in("0::/job/tight\n");
    CHECK(share_of_first({free}) == 8);
    CHECK(share_of_first({free, tight, {}}) == 4);
    CHECK(share_of_first({tight, free}) == 2);
    CHECK(share_of_first({tight, tight, tight}) == 1);

    for (const auto& [folder, quota_us] : {std::pair{"sys/fs/cgroup/cpu", "-1"}, {"sys/fs/cgroup/cpu/old", "300000"}}) {
        root.put(fs::path(folder) / "cpu.cfs_quota_us", quota_us);
        root.put(fs::path(folder) / "cpu.cfs_period_us", "100000");
    }
    CHECK(share_of_first({quotas_in("4:cpu,cpuacct:/old\n")}) == 3);
    CHECK(quotas_in("5:cpuset:/old\n4:cpu,cpuacct:/\n").empty());
}

TEST_CASE("small changes in free memory do not change the figure that is planned with") {
    constexpr std::size_t gib = 1U << 30U;
    CHECK(rounded_down_coarsely(78 * gib) == 72 * gib);
    CHECK(rounded_down_coarsely(79 * gib + 12345) == 72 * gib);
}

TEST_CASE("a result that appears during the run is kept, and so is the new one") {
    const Folder folder;
    const fs::path kept = folder.path / "result.new";
    {
        PendingFile pending(folder.path / "result");
        std::ofstream(pending.path()) << "new";
        folder.put("result", "old");
        CHECK(mentions(error_of([&] { pending.commit(false); }), kept.string()));
    }
    CHECK(read_text_file(folder.path / "result", 9) == "old");
    CHECK(read_text_file(kept, 9) == "new");
}

TEST_CASE("a file that is never committed leaves nothing") {
    const Folder folder;
    std::ofstream(PendingFile(folder.path / "result").path()) << "half";
    CHECK(fs::is_empty(folder.path));
}

}  // namespace
}  // namespace ptycho
