#include "picture/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace ptycho {
namespace {

std::uint8_t channel(double level) { return level > 0 ? static_cast<std::uint8_t>(std::min(level, 1.0) * 255) : 0; }

/// The first pixel, and the one after the last.
using Run = std::pair<int, int>;

/// The stored pixels under each drawn one.
std::vector<Run> stored_runs(int drawn, int stored) {
    std::vector<Run> runs(drawn);
    for (int i = 0; i < drawn; ++i) {
        const auto first = static_cast<int>(1L * i * stored / drawn);
        runs[i] = {first, std::max(first + 1, static_cast<int>((i + 1L) * stored / drawn))};
    }
    return runs;
}

Colour mean_colour(const Canvas& image, Run rows, Run columns) {
    const int count = (rows.second - rows.first) * (columns.second - columns.first);
    if (count == 1) return image(rows.first, columns.first);
    int red = 0;
    int green = 0;
    int blue = 0;
    for (int y = rows.first; y < rows.second; ++y) {
        for (int x = columns.first; x < columns.second; ++x) {
            red += image(y, x).red;
            green += image(y, x).green;
            blue += image(y, x).blue;
        }
    }
    const auto mean = [&](int sum) { return static_cast<std::uint8_t>(sum / count); };
    return {mean(red), mean(green), mean(blue)};
}

}  // namespace

Colour grey(double level) { return {channel(level), channel(level), channel(level)}; }

Colour hue(double turns, double brightness) {
    const auto part = [&](double third) {
        return channel(brightness * (0.55 + 0.45 * std::cos(2 * std::numbers::pi * (turns - third / 3))));
    };
    return {part(0), part(1), part(2)};
}

void fill(Canvas& canvas, Region region, Colour colour) {
    for (int r = std::max(region.row, 0); r < std::min(region.end_row(), canvas.shape.rows); ++r)
        for (int c = std::max(region.column, 0); c < std::min(region.end_column(), canvas.shape.columns); ++c)
            canvas(r, c) = colour;
}

void draw_line(Canvas& canvas, Point from, Point to, Colour colour, int width) {
    const Point along = to - from;
    const int steps = 1 + static_cast<int>(std::max(std::abs(along.row), std::abs(along.column)));
    const auto corner = [&](double middle) { return static_cast<int>(std::lround(middle)) - width / 2; };
    for (int step = 0; step <= steps; ++step) {
        const Point at = from + along * (1.0 * step / steps);
        fill(canvas, {corner(at.row), corner(at.column), {width, width}}, colour);
    }
}

void draw_resampled(Canvas& canvas, Region region, const Canvas& image) {
    const std::vector<Run> down = stored_runs(region.shape.rows, image.shape.rows);
    const std::vector<Run> across = stored_runs(region.shape.columns, image.shape.columns);
    for (int r = 0; r < region.shape.rows; ++r) {
        Colour* const row = &canvas(region.row + r, region.column);
        if (r > 0 && down[r] == down[r - 1])
            std::copy_n(&canvas(region.row + r - 1, region.column), across.size(), row);
        else
            std::ranges::transform(across, row, [&](Run columns) { return mean_colour(image, down[r], columns); });
    }
}

}  // namespace ptycho
