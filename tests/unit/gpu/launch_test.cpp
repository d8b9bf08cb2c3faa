#include "gpu/launch.hpp"

#include "catch.hpp"

namespace ptycho::gpu {
namespace {

template <class... Values>
constexpr bool can_launch =
    requires(Device& device, Values... values) { launch<Kernel::find_peaks>(device, {}, values...); };

TEST_CASE("a launch compiles only with the kernel's own parameters") {
    CHECK(can_launch<Array<float>, int, Array<float>>);
    CHECK_FALSE(can_launch<Array<Complex>, int, Array<float>>);
    CHECK_FALSE(can_launch<Array<float>, float, Array<float>>);
    CHECK_FALSE(can_launch<Array<float>, std::size_t, Array<float>>);
    CHECK_FALSE(can_launch<Buffer, int, Array<float>>);
    CHECK_FALSE(can_launch<Array<float>, int>);
}

}  // namespace
}  // namespace ptycho::gpu
