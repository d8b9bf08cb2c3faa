#include "solver/position_refinement.hpp"

#include <cmath>
#include <limits>

#include "catch.hpp"

namespace ptycho {
namespace {

const std::vector<Point> motors_px{{10.25, 20}, {30, 14.75}};

/// Of two frames, with a margin of 2 pixels.
PositionRefinement refiner_from(const std::vector<Point>& start_px = {}) {
    return {lay_out({{16, 16}, 1, true, 2}, motors_px, first_frames(2)), motors_px, start_px};
}

/// The fit of a frame that is rich in features and asks for this move.
ShiftFit asking_for(Point move) {
    const double row_row = 2e6;
    const double row_column = 5e5;
    const double column_column = 1e6;
    return {static_cast<float>(move.dot({row_row, row_column})),
            static_cast<float>(move.dot({row_column, column_column})), static_cast<float>(row_row),
            static_cast<float>(row_column), static_cast<float>(column_column)};
}

double gap_px(Point a, Point b) { return std::sqrt((a - b).squared()); }

TEST_CASE("refinement starts from the given positions within the margin, or else from the recorded ones") {
    CHECK(refiner_from().positions_px() == motors_px);
    CHECK(refiner_from({{11.5, 19}, {50, 0}}).positions_px() == std::vector<Point>{{11.5, 19}, {32, 13}});
}

TEST_CASE("steps lead to the positions that the fits point at, less their mean move") {
    const Point error{1.2, -0.7};
    const Point common{0.05, 0.1};
    PositionRefinement positions = refiner_from();
    const auto& now = positions.positions_px();
    const std::vector truth{motors_px[0] + error, motors_px[1] - error};
    for (int i = 0; i < 200; ++i)
        positions.step(std::vector{asking_for(truth[0] + common - now[0]), asking_for(truth[1] + common - now[1])});
    CHECK(gap_px(now[0], truth[0]) < 1e-3);
    CHECK(gap_px(now[1], truth[1]) < 1e-3);
}

TEST_CASE("a step is a fraction of a pixel, and no number of them leaves the margin") {
    PositionRefinement positions = refiner_from();
    const std::vector fits{asking_for({100, -100}), asking_for({-100, 100})};
    positions.step(fits);
    CHECK(gap_px(positions.positions_px()[0], motors_px[0]) > 0);
    CHECK(gap_px(positions.positions_px()[0], motors_px[0]) < 1);
    for (int i = 0; i < 100; ++i) positions.step(fits);
    CHECK(positions.positions_px() == std::vector<Point>{{12, 18}, {28, 17}});
}

TEST_CASE("a fit that is empty or not finite moves nothing") {
    const float value = GENERATE(0.0F, std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity());
    PositionRefinement positions = refiner_from();
    positions.step(std::vector<ShiftFit>{{value, value, value, value, value}, {}});
    CHECK(positions.positions_px() == motors_px);
}

TEST_CASE("a frame of straight edges does not slide along them") {
    // Edges along the rows say next to nothing of the column, where the undamped answer would be 1 pixel.
    PositionRefinement positions = refiner_from();
    positions.step(std::vector<ShiftFit>{{1e5F, 10, 1e6F, 0, 10}, {}});
    const Point move = positions.positions_px()[0] - motors_px[0];
    CHECK(std::abs(move.column) < 0.1 * move.row);
}

TEST_CASE("momentum carries on the way that a position has come since the last time") {
    PositionRefinement positions = refiner_from({{11, 20}, {30, 14}});
    positions.extrapolate(0.9F);
    const Point start = positions.positions_px()[0];
    CHECK(start == Point{11, 20});
    positions.step(std::vector{asking_for({0.1, 0.2}), ShiftFit{}});
    const Point way = positions.positions_px()[0] - start;
    REQUIRE(way.squared() > 0);
    positions.extrapolate(0.5F);
    CHECK(gap_px(positions.positions_px()[0], start + way * 1.5) < 1e-9);
    positions.extrapolate(0.5F);
    CHECK(gap_px(positions.positions_px()[0], start + way * 1.75) < 1e-9);
}

TEST_CASE("a window keeps its corner until it is recentred") {
    // The region starts at (8, 13), which is the lowest corners less the margin.
    PositionRefinement positions = refiner_from({{11.75, 18.75}, motors_px[1]});
    const auto first_window = [&](bool recentre) {
        const Window window = positions.windows(recentre).front();
        return std::vector<double>{1.0 * window.row, 1.0 * window.column, window.shift_row, window.shift_column};
    };
    CHECK(first_window(false) == std::vector{2.0, 7.0, 1.75, -1.25});
    CHECK(first_window(true) == std::vector{4.0, 6.0, -0.25, -0.25});
    CHECK(first_window(false) == std::vector{4.0, 6.0, -0.25, -0.25});
}

}  // namespace
}  // namespace ptycho
