#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "core/text.hpp"
#include "picture/result_picture.hpp"

namespace ptycho {
namespace {

constexpr int arrows_border = 24;
constexpr int arrows_side = panel_side - 2 * arrows_border;
constexpr std::size_t most_arrows = 2500;

/// The mean distance between so many points spread over a rectangle, or along it if it is thin.
double mean_spacing(Point extent, std::size_t count) {
    const auto points = static_cast<double>(count);
    return std::max(std::sqrt(extent.row * extent.column / points), std::max(extent.row, extent.column) / points);
}

void draw_arrow(Canvas& canvas, Point tail, Point along) {
    const double length = std::sqrt(along.squared());
    const Colour colour = hue(std::atan2(along.row, along.column) / (2 * std::numbers::pi), 0.7);
    if (length < 1.5) return draw_line(canvas, tail, tail, colour, 2);
    if (length > panel_side) along = along * (panel_side / length);
    const Point tip = tail + along;
    const Point back = along * -std::min(0.4, 6 / std::sqrt(along.squared()));
    const Point aside = Point{back.column, -back.row} * 0.5;
    for (const Point end : {tail, tip + back + aside, tip + back - aside}) draw_line(canvas, tip, end, colour);
}

}  // namespace

Panel corrections_panel(std::span<const Point> recorded_px, std::span<const Point> refined_px, Point pixel_m) {
    const auto metres = [&](Point px) { return Point{px.row * pixel_m.row, px.column * pixel_m.column}; };
    std::vector<Point> places_m;
    std::vector<Point> moves_m;
    double sum_m2 = 0;
    for (std::size_t j = 0; j < recorded_px.size(); ++j) {
        const Point move_m = metres(refined_px[j] - recorded_px[j]);
        if (!std::isfinite(move_m.squared())) continue;
        places_m.push_back(metres(recorded_px[j]));
        moves_m.push_back(move_m);
        sum_m2 += move_m.squared();
    }
    if (places_m.empty()) return {"no position corrections", Canvas({1, 1}, white), {}};

    const Bounds bounds(places_m);
    const Point extent_m = bounds.extent();
    const double dot_m = std::max({extent_m.row, extent_m.column, pixel_m.row}) / arrows_side;
    const double spacing_m = std::max(mean_spacing(extent_m, std::min(places_m.size(), most_arrows)), dot_m);
    const double rms_m = std::sqrt(sum_m2 / static_cast<double>(places_m.size()));
    const double magnification = rms_m > 0 ? round_number_below(std::clamp(1.2 * spacing_m / rms_m, 1.0, 1e4)) : 1;
    const auto dots = [&](double length_m) {
        return static_cast<int>(std::lround(length_m / dot_m)) + 2 * arrows_border;
    };
    Panel panel{cat("position corrections x", magnification, ", RMS ", length_text(rms_m)),
                Canvas({dots(extent_m.row), dots(extent_m.column)}, grey(0.96)),
                {dot_m, dot_m}};

    // Thinning by place, since every nth frame of a raster can fall on a few lines.
    std::set<std::pair<int, int>> taken;
    for (std::size_t j = 0; j < places_m.size(); ++j) {
        const Point at_m = places_m[j] - bounds.low;
        const Point cell = at_m * (1 / spacing_m);
        if (places_m.size() > most_arrows &&
            !taken.emplace(static_cast<int>(cell.row), static_cast<int>(cell.column)).second)
            continue;
        draw_arrow(panel.image, at_m * (1 / dot_m) + Point{arrows_border, arrows_border},
                   moves_m[j] * (magnification / dot_m));
    }
    return panel;
}

}  // namespace ptycho
