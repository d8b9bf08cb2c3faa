#include <cmath>

#include "catch.hpp"
#include "core/random.hpp"
#include "frc/rings.hpp"
#include "optics/fft.hpp"
#include "optics/modes.hpp"
#include "optics/shift.hpp"

namespace ptycho::frc {
namespace {

constexpr Shape field{150, 200};
constexpr Point square_m{1e-8, 1e-8};
constexpr double cut_off_per_m = 2e7;

/// Two noisy images of a weak object that has no detail beyond a frequency.
std::pair<LitObject, LitObject> twins(int seed, Point pixel_m, double most_per_m = cut_off_per_m) {
    Random random(seed);
    const auto draw = [&](double size) { return Complex(std::complex{random.normal(), random.normal()} * size); };
    Image<Complex> spectrum(field);
    for_each_pixel(field, [&](int r, int c) {
        const Point q{frequency(r, field.rows) / pixel_m.row, frequency(c, field.columns) / pixel_m.column};
        if (q.squared() < most_per_m * most_per_m) spectrum(r, c) = draw(0.1);
    });
    const auto noisy = [&] {
        LitObject twin{ifft(spectrum), Mask(field, 1)};
        for (Complex& value : twin.object.values) value += 1.0F + draw(0.05);
        return twin;
    };
    return {noisy(), noisy()};
}

Resolution measured(const LitObject& a, const LitObject& b, Point pixel_m) {
    return resolution(correlate(align(a, b, {}).value(), pixel_m), pixel_m);
}

TEST_CASE("a known cut-off is found, with square pixels and others") {
    const Point pixel_m = GENERATE(Point{1e-8, 1e-8}, Point{1e-8, 1.7e-8}, Point{2e-8, 1e-8});
    const auto [a, b] = twins(GENERATE(1, 2, 3), pixel_m);
    const Resolution found = measured(a, b, pixel_m);
    CHECK(found.limit == Limit::threshold);
    CHECK(found.half_period_m() == Approx(25e-9).epsilon(0.05));  // a ring is 3% of the cut-off wide
}

TEST_CASE("a shift, ramps and a complex factor do not change the resolution") {
    const int seed = GENERATE(range(1, 7));
    auto [a, b] = twins(seed, square_m);
    const double before_per_m = measured(a, b, square_m).frequency_per_m;
    Random random(seed);
    const auto within = [&](double most) { return Point{random.between(-most, most), random.between(-most, most)}; };
    const Point shift_px = within(8);
    b.object = shifted(b.object, shift_px);
    for (LitObject* twin : {&a, &b}) {
        apply_ramp(twin->object, within(0.05), {});
        scale(twin->object, Complex(std::polar(random.between(0.2, 5), random.between(-3, 3))));
    }
    // The noise alone moves the peak by about 0.04 pixels along each axis.
    CHECK((align(a, b, {})->shift_px + shift_px).squared() < 0.2 * 0.2);
    CHECK(measured(a, b, square_m).frequency_per_m == Approx(before_per_m).epsilon(0.02));
}

TEST_CASE("agreement at all frequencies is limited by the pixel, and noise alone has no resolution") {
    const auto [a, b] = twins(1, square_m, 1e9);
    CHECK(measured(a, b, square_m).limit == Limit::pixel);
    CHECK(measured(a, b, square_m).half_period_m() == Approx(1e-8));
    const auto [noise, other_noise] = twins(1, square_m, 0);
    CHECK(measured(noise, other_noise, square_m).limit == Limit::unrelated);
}

TEST_CASE("an early dip and a late recovery do not move the crossing") {
    std::vector<Ring> rings;
    for (const double correlation : {0.1, 0.9, 0.1, 0.9, 0.9, 0.8, 0.5, 0.1, 0.9, 0.9})
        rings.push_back({1.0 + static_cast<double>(rings.size()), correlation, 0.2});
    CHECK(resolution(rings, square_m).frequency_per_m == Approx(7.75));
}

TEST_CASE("the half-bit threshold falls from 1 to 0.1716") {
    CHECK(half_bit_threshold(1) == Approx(1));
    CHECK(half_bit_threshold(100) == Approx(0.39812 / 1.29812));
    CHECK(half_bit_threshold(1e12) == Approx(0.1716).margin(1e-4));
}

TEST_CASE("only what both objects lit well is compared") {
    const auto lit_in = [](Region bright) {
        Image<float> light(field, 0.1F);
        for_each_pixel(bright.shape, [&](int r, int c) { light(bright.row + r, bright.column + c) = 100; });
        light(60, 70) = 0;
        return well_lit(light, {1, 1});
    };
    const Mask a = lit_in({10, 20, {100, 120}});
    const Mask b = lit_in({30, 40, {100, 120}});
    const Region common = common_rectangle(a, b, -5, 7);
    // The averaging may add a pixel at each edge.
    CHECK(common.row == Approx(25).margin(1));
    CHECK(common.column == Approx(47).margin(1));
    CHECK(common.end_row() == Approx(110).margin(1));
    CHECK(common.end_column() == Approx(140).margin(1));
    CHECK_FALSE(align({Image<Complex>(field), a}, {Image<Complex>(field), b}, {0, 95}));
}

}  // namespace
}  // namespace ptycho::frc
