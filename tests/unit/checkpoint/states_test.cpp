#include "checkpoint/states.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "catch.hpp"
#include "core/error.hpp"
#include "core/random.hpp"

namespace ptycho::checkpoint {
namespace {

struct TestFolder : Folder {
    TestFolder() : Folder(std::filesystem::temp_directory_path() / cat("ptycho-dm-", getpid(), ".checkpoint"), 7) {
        require_writable(0);
    }
    TestFolder(const TestFolder&) = delete;
    TestFolder& operator=(const TestFolder&) = delete;
    ~TestFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path(), ignored);
    }
};

void flip_bit(const std::filesystem::path& path, std::size_t bit) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const auto at = static_cast<std::streamoff>(bit / 8);
    const int old = file.seekg(at).get();
    file.seekp(at).put(static_cast<char>(old ^ (1 << (bit % 8))));
}

void prepare_marked(States& states, int done) {
    states.prepare(done, [&](RecordWriter& writer) { writer.write_block(std::vector<std::byte>(done)); });
}

TEST_CASE("a record comes back whole or not at all") {
    const TestFolder folder;
    const auto file = folder.result("some");
    const auto read_record = [](const std::filesystem::path& path, Owner owner) {
        auto reader = RecordReader::open(path, owner);
        return reader ? std::optional(reader->read_block()) : std::nullopt;
    };
    Random random(3);
    for (int trial = 0; trial < 10; ++trial) {
        std::vector<std::byte> block(trial == 0 ? 0 : random.below(600'000));
        for (std::size_t i = 0; i < block.size(); i += 97) block[i] = static_cast<std::byte>(random.below(256));
        write_record(file, 7, block);
        CHECK((read_record(file, 7) == block));
        CHECK(!read_record(file, 8));
        const std::size_t size = std::filesystem::file_size(file);
        if (trial % 2 == 0)
            flip_bit(file, random.below(8 * size));
        else
            std::filesystem::resize_file(file, random.below(size));
        CHECK(!read_record(file, 7));
    }
}

TEST_CASE("a state counts once it is committed, and gives way to the one before") {
    const TestFolder folder;
    States states(folder, "some");
    CHECK(states.newest() == 0);
    for (const int done : {10, 20, 30}) {
        prepare_marked(states, done);
        CHECK(States(folder, "some").newest() == done - 10);
        states.commit();
    }
    SECTION("if it is damaged") {
        flip_bit(folder.state("some"), 300);
        CHECK(states.newest() == 20);
    }
    SECTION("if another rank lacks it") {
        CHECK(states.newest() == 30);
        CHECK(states.newest(20) == 20);
    }
    CHECK(states.take().read_block().size() == 20);
    prepare_marked(states, 40);
    CHECK(States(folder, "some").newest() == 20);
}

TEST_CASE("removing a checkpoint leaves a stranger's file") {
    const TestFolder folder;
    for (const auto& file : {folder.plans()[1], folder.state("some"), folder.path() / "notes.txt"})
        write_record(file, 7, {});
    CHECK(folder.has_plan());
    folder.remove();
    CHECK(!folder.has_plan());
    CHECK(folder.work_bytes() == 0);
    CHECK(std::filesystem::exists(folder.path() / "notes.txt"));
}

TEST_CASE("a periodic save waits until it costs a tenth of what it protects") {
    Pace pace(600);
    constexpr std::size_t gigabyte = 1'000'000'000;
    CHECK(!pace.due(599, 1000));
    CHECK(pace.due(600, gigabyte));
    pace.measured(gigabyte, 100);
    CHECK(!pace.due(999, gigabyte));
    CHECK(pace.due(1000, gigabyte));
    CHECK(!pace.due(1000, 2 * gigabyte));
    CHECK(pace.due(600, gigabyte / 2));
}

}  // namespace
}  // namespace ptycho::checkpoint
