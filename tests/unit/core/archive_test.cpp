#include "core/archive.hpp"

#include "catch.hpp"
#include "core/random.hpp"

namespace ptycho {
namespace {

struct Cargo {
    Region region;
    Probe probe;
    std::uint8_t byte = 0;  // which leaves the rest unaligned
    std::vector<Point> points;
    std::vector<std::string> texts;
    std::optional<double> present;
    std::optional<double> absent;
    FrameList empty;

    bool operator==(const Cargo&) const = default;
};

void transfer(Archive& archive, Cargo& cargo) {
    archive("region", cargo.region)("probe", cargo.probe)("byte", cargo.byte)("points", cargo.points);
    archive("texts", cargo.texts)("present", cargo.present)("absent", cargo.absent)("empty", cargo.empty);
}

Cargo some_cargo() {
    Random random(8);
    Probe probe(2, Image<Complex>({3, 5}));
    for (auto& mode : probe)
        for (Complex& value : mode.values) value = Complex(std::polar(random.uniform(), random.normal()));
    return {{-1, 2, {3, 4}}, probe, 200, {{0.5, -7}, {1e9, 0}}, {"", "not UTF-8: \xFF"}, 0.0, {}, {}};
}

TEST_CASE("what was archived comes back the same, in place of what was there") {
    Cargo back{{}, Probe(5), 0, {}, {"a", "b", "c"}, {}, {}, {1, 2, 3}};
    const auto bytes = packed(some_cargo());
    Archive{bytes}("", back);
    CHECK(back == some_cargo());
    CHECK(!unpacked<std::optional<Cargo>>(packed(std::optional<Cargo>())));
    CHECK(unpacked<std::optional<Cargo>>(packed(std::optional(some_cargo()))) == some_cargo());
}

TEST_CASE("an archive is read by name, passing over unknown arrays and leaving missing ones as they are") {
    int first = 1;
    int second = 2;
    const auto bytes = Archive()("first", first)("first_too", second)("second", second).take_bytes();
    int added = 7;
    std::vector<Probe> added_list(2);
    Archive{bytes}("second", first)("added", added)("fir", added_list)("first", second);
    CHECK(std::vector{first, second, added, static_cast<int>(added_list.size())} == std::vector{2, 1, 7, 2});
}

TEST_CASE("an array of another type or size is an error, and not a misreading") {
    std::vector<float> three(3);
    const auto bytes = Archive()("values", three).take_bytes();
    const auto refused = [&](auto value) {
        return mentions(error_of([&] { Archive{bytes}("values", value); }), "\"values\"");
    };
    CHECK(refused(FrameList()));
    CHECK(refused(std::vector<double>()));
    CHECK(refused(std::vector<Complex>()));
    CHECK(refused(0.0F));
}

TEST_CASE("an array that is cut short anywhere is an error") {
    const auto bytes = packed(some_cargo().points);
    for (std::size_t length = 1; length < bytes.size(); ++length)
        CHECK(mentions(error_of([&] { Archive{std::span(bytes).first(length)}; }), "cut short"));
}

}  // namespace
}  // namespace ptycho
