#include <tuple>

#include "catch.hpp"
#include "core/array.hpp"
#include "core/archive.hpp"
#include "core/random.hpp"

namespace ptycho {
namespace {

using Cargo = std::tuple<Region, Probe, std::uint8_t, std::vector<Point>, Image<float>, FrameList>;

/// With a single byte that leaves the rest unaligned, and with empty parts.
Cargo some_cargo() {
    Random random(8);
    Probe probe(2, Image<Complex>({3, 5}));
    for (auto& mode : probe)
        for (Complex& value : mode.values) value = Complex(std::polar(random.uniform(), random.normal()));
    return {{-1, 2, {3, 4}}, probe, 200, {{0.5, -7}, {1e9, 0}}, {}, {}};
}

std::vector<std::byte> packed(const Cargo& cargo) {
    Packer packer;
    std::apply(packer, cargo);
    return packer.bytes;
}

TEST_CASE("what was packed comes back the same, in place of what was there") {
    Cargo back{{}, Probe(5), 0, {}, Image<float>({2, 2}), {1, 2, 3}};
    std::apply(Unpacker(packed(some_cargo())), back);
    CHECK(back == some_cargo());
}

TEST_CASE("a message that is cut short anywhere is an error") {
    const auto bytes = packed(some_cargo());
    for (std::size_t length = 0; length < bytes.size(); ++length) {
        Cargo back;
        CHECK(mentions(error_of([&] { std::apply(Unpacker(std::span(bytes).first(length)), back); }), "cut short"));
    }
}

}  // namespace
}  // namespace ptycho
