#include "core/host.hpp"

#include <unistd.h>

#include <fstream>

#include "catch.hpp"
#include "core/text_file.hpp"
#include "core/threads.hpp"
#include "devices/rank_devices.hpp"
#include "io/pending_file.hpp"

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

TEST_CASE("small changes in free memory do not change the figure that is planned with") {
    constexpr std::size_t gib = 1U << 30U;
    CHECK(rounded_down_coarsely(78 * gib) == 72 * gib);
    CHECK(rounded_down_coarsely(79 * gib + 12345) == 72 * gib);
}

TEST_CASE("a result that appears during the run is kept, and so is the new one") {
    const Folder folder;
    fs::path temporary;
    {
        PendingFile pending(folder.path / "result");
        temporary = pending.path();
        std::ofstream(temporary) << "new";
        folder.put("result", "old");
        CHECK(mentions(error_of([&] { pending.commit(false); }), temporary.string()));
    }
    CHECK(read_text_file(folder.path / "result", 9) == "old");
    CHECK(read_text_file(temporary, 9) == "new");
}

TEST_CASE("a file that is never committed leaves nothing") {
    const Folder folder;
    std::ofstream(PendingFile(folder.path / "result").path()) << "half";
    CHECK(fs::is_empty(folder.path));
}

TEST_CASE("of the failures in a parallel loop, the first item's is passed on") {
    const auto fail_late = [](std::size_t item, int /*worker*/) {
        if (item >= 17) throw InputError("item ", item);
    };
    CHECK(mentions(error_of([&] { parallel_for(100, 4, fail_late); }), "item 17"));
}

}  // namespace
}  // namespace ptycho
