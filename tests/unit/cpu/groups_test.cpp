#include "cpu/groups.hpp"

#include "catch.hpp"

namespace ptycho {
namespace {

Layout raster_of(std::size_t frames) {
    std::vector<Point> positions_px;
    for (int row = 0; positions_px.size() < frames; ++row)
        for (int column = 0; column < 32 && positions_px.size() < frames; ++column)
            positions_px.push_back({5.0 * row, 5.0 * column});
    return lay_out({{64, 64}, 1, false}, positions_px, first_frames(frames));
}

TEST_CASE("a solve of 1,024 frames has work for 64 threads, and no solve has less than is counted on") {
    CHECK(cpu::busy_threads(1024, 64) == 64);
    CHECK(cpu::busy_threads(1024, 3) == 3);
    for (const std::size_t frames : {1, 100, 1000, 1024, 1100, 5000})
        CHECK(std::ssize(cpu::make_groups(raster_of(frames))) >= cpu::busy_threads(frames, 1024));
}

}  // namespace
}  // namespace ptycho
