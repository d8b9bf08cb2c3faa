#include "io/stored_result.hpp"

#include "catch.hpp"

namespace ptycho {
namespace {

TEST_CASE("a result is told from a scan, from other files and from nothing") {
    const std::filesystem::path released = PTYCHO_SOURCE_DIR "/tests/released";
    CHECK(is_result(released / "result-1.cxi"));
    for (const char* other : {"checkpoint-1/scan.cxi", "job-1.json", "checkpoint-1", "absent"})
        CHECK_FALSE(is_result(released / other));
    CHECK_FALSE(is_result(std::string(5000, 'a')));
}

TEST_CASE("a stored result gives the settings that made it") {
    CHECK(StoredResult(PTYCHO_SOURCE_DIR "/tests/released/result-1.cxi").settings().find("\"input\"") !=
          std::string::npos);
}

}  // namespace
}  // namespace ptycho
