#include "picture/panels.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace ptycho {
namespace {

constexpr int side = 640;
constexpr int margin = 16;

/// Averages where it shrinks, and repeats pixels where it enlarges.
void draw_resampled(Canvas& canvas, Region region, const Canvas& image) {
    const auto span = [](int index, int drawn, int stored) {
        const auto first = static_cast<int>(1L * index * stored / drawn);
        return std::pair(first, std::max(first + 1, static_cast<int>((index + 1L) * stored / drawn)));
    };
    for_each_pixel(region.shape, [&](int r, int c) {
        const auto [top, bottom] = span(r, region.shape.rows, image.shape.rows);
        const auto [left, right] = span(c, region.shape.columns, image.shape.columns);
        for (const auto part : {&Colour::red, &Colour::green, &Colour::blue}) {
            int sum = 0;
            for (int y = top; y < bottom; ++y)
                for (int x = left; x < right; ++x) sum += image(y, x).*part;
            canvas(region.row + r, region.column + c).*part =
                static_cast<std::uint8_t>(sum / ((bottom - top) * (right - left)));
        }
    });
}

/// The bar is 1, 2 or 5 times a power of ten long.
void draw_scale_bar(Canvas& canvas, int row, int column, double metres_per_dot) {
    const double most_m = metres_per_dot * side / 3;
    const double decade = std::pow(10, std::floor(std::log10(most_m)));
    double bar_m = decade;
    for (const int factor : {2, 5})
        if (factor * decade <= most_m) bar_m = factor * decade;
    const auto length = static_cast<int>(std::lround(bar_m / metres_per_dot));
    fill(canvas, {row + 4, column, {8, length}}, black);
    draw_text(canvas, row, column + length + letter.columns, length_text(bar_m), black);
}

}  // namespace

Panel grey_panel(const std::string& title, const Image<float>& values, Point pixel_m, double outliers) {
    std::vector<float> sample;
    for (std::size_t i = 0; i < values.values.size(); i += 1 + values.values.size() / 1'000'000)
        sample.push_back(values.values[i]);
    std::ranges::sort(sample);
    const auto skipped = static_cast<std::size_t>(outliers * static_cast<double>(sample.size()));
    const float low = sample[skipped];
    const float high = sample[sample.size() - 1 - skipped];
    Panel panel{cat(title, ", ", rounded(low), " to ", rounded(high)), Canvas(values.shape), pixel_m};
    std::ranges::transform(values.values, panel.image.values.begin(),
                           [&](float value) { return grey(high > low ? (value - low) / (high - low) : 0.5); });
    return panel;
}

Canvas arrange(const std::vector<Panel>& panels) {
    const int band = letter.rows + margin;
    Canvas canvas({side + 2 * band + margin, static_cast<int>(panels.size()) * (side + margin) + margin}, white);
    int column = margin;
    for (const Panel& panel : panels) {
        const bool scaled = panel.pixel_m.row > 0;
        const Point pixel = scaled ? panel.pixel_m : Point{1, 1};
        const Point size{pixel.row * panel.image.shape.rows, pixel.column * panel.image.shape.columns};
        const double per_dot = std::max(size.row, size.column) / side;
        const auto dots = [&](double length) { return std::max(1, static_cast<int>(std::lround(length / per_dot))); };
        const Region region{band + margin / 2, column, {dots(size.row), dots(size.column)}};
        draw_text(canvas, margin, column, panel.title, black);
        draw_resampled(canvas, region, panel.image);
        if (scaled) draw_scale_bar(canvas, region.end_row() + margin / 2, column, per_dot);
        column += side + margin;
    }
    return canvas;
}

}  // namespace ptycho
