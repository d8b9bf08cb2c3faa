#include "picture/panels.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/text.hpp"

namespace ptycho {
namespace {

constexpr int margin = 16;

void draw_scale_bar(Canvas& canvas, int row, int column, double metres_per_dot) {
    const double bar_m = round_number_below(metres_per_dot * panel_side / 3);
    const auto length = static_cast<int>(std::lround(bar_m / metres_per_dot));
    fill(canvas, {row + 4, column, {8, length}}, black);
    draw_text(canvas, row, column + length + letter.columns, length_text(bar_m), black);
}

/// These two end at `right`.
void draw_grey_bar(Canvas& canvas, int row, int right, Interval range) {
    constexpr int length = 110;
    const std::string low = rounded(range.least) + ' ';
    const std::string high = ' ' + rounded(range.most);
    const int left = right - static_cast<int>(high.size()) * letter.columns - length;
    draw_text(canvas, row, left - static_cast<int>(low.size()) * letter.columns, low, black);
    fill(canvas, {row, left - 1, {16, length + 2}}, black);
    for (int c = 0; c < length; ++c) fill(canvas, {row + 1, left + c, {14, 1}}, grey(c / (length - 1.0)));
    draw_text(canvas, row, left + length, high, black);
}

void draw_hue_wheel(Canvas& canvas, int row, int right) {
    constexpr int radius = 15;
    const int middle = right - 2 * letter.columns - radius;
    for_each_pixel_in(Region{0, 0, {1, 1}}.grown(radius), [&](int y, int x) {
        if (const double out = std::hypot(y, x) / radius; out <= 1)
            fill(canvas, {row + 10 + y, middle + x, {1, 1}}, hue(std::atan2(-y, x) / (2 * std::numbers::pi), out));
    });
    draw_text(canvas, row + 2, middle - radius - 2 * letter.columns, "\u03C0", black);
    draw_text(canvas, row + 2, right - letter.columns, "0", black);
}

}  // namespace

double round_number_below(double most) {
    const double decade = std::pow(10, std::floor(std::log10(most)));
    for (const int factor : {5, 2})
        if (factor * decade <= most) return factor * decade;
    return decade;
}

Panel grey_panel(const std::string& title, const Image<float>& values, Point pixel_m, double outliers) {
    std::vector<float> sample;
    for (std::size_t i = 0; i < values.values.size(); i += 1 + values.values.size() / 1'000'000)
        if (std::isfinite(values.values[i])) sample.push_back(values.values[i]);
    if (sample.empty()) return {title, Canvas(values.shape, no_value_colour), pixel_m};
    const auto skipped = static_cast<std::size_t>(outliers * static_cast<double>(sample.size()));
    const auto ranked = [&](std::size_t place) {
        std::ranges::nth_element(sample, sample.begin() + static_cast<std::ptrdiff_t>(place));
        return sample[place];
    };
    const float low = ranked(skipped);
    const float high = ranked(sample.size() - 1 - skipped);
    Panel panel{cat(title, ", ", rounded(low), " to ", rounded(high)), Canvas(values.shape), pixel_m,
                Interval{low, high}};
    std::ranges::transform(values.values, panel.image.values.begin(), [&](float value) {
        if (!std::isfinite(value)) return no_value_colour;
        return grey(high > low ? (value - low) / (high - low) : 0.5);
    });
    return panel;
}

Canvas arrange(const std::vector<Panel>& panels, std::string_view heading) {
    const int band = letter.rows + margin;
    const int top = heading.empty() ? 0 : band;
    Canvas canvas(
        {top + panel_side + 2 * band + margin, static_cast<int>(panels.size()) * (panel_side + margin) + margin},
        white);
    fill(canvas, {0, 0, {top, canvas.shape.columns}}, no_value_colour);
    draw_text(canvas, margin / 2 + 2, margin, heading, black);
    int column = margin;
    for (const Panel& panel : panels) {
        const bool scaled = panel.pixel_m.row > 0;
        const Point pixel = scaled ? panel.pixel_m : Point{1, 1};
        const Point size{pixel.row * panel.image.shape.rows, pixel.column * panel.image.shape.columns};
        const double per_dot = std::max(size.row, size.column) / panel_side;
        const auto dots = [&](double length) { return std::max(1, static_cast<int>(std::lround(length / per_dot))); };
        const Region region{top + band + margin / 2, column, {dots(size.row), dots(size.column)}};
        draw_text(canvas, top + margin, column, panel.title, black);
        draw_resampled(canvas, region, panel.image);
        if (scaled) draw_scale_bar(canvas, region.end_row() + margin / 2, column, per_dot);
        if (panel.greys) draw_grey_bar(canvas, region.end_row() + margin / 2, column + panel_side, *panel.greys);
        if (panel.has_hues) draw_hue_wheel(canvas, region.end_row() + margin / 2, column + panel_side);
        column += panel_side + margin;
    }
    return canvas;
}

}  // namespace ptycho
