#include "picture/scan_picture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "model/layout.hpp"
#include "partition/nearest.hpp"

namespace ptycho {

Panel counts_panel(const std::string& title, const Image<float>& counts, float photon) {
    Image<float> logarithm(counts.shape);
    std::ranges::transform(counts.values, logarithm.values.begin(),
                           [&](float value) { return std::log10(std::max(value, 0.0F) + 0.1F * photon); });
    return grey_panel(title + ", log10 of counts", logarithm, {}, 0);
}

Panel map_panel(const std::string& title, std::span<const Point> positions_px, std::span<const float> values,
                Point pixel_m) {
    const Bounds bounds(positions_px);
    const Point extent = bounds.extent() + Point{1, 1};
    const double cell_px = std::max(extent.row, extent.column) / 160;
    const auto cells = [&](double px) { return static_cast<int>(std::ceil(px / cell_px)); };
    Image<float> map({cells(extent.row), cells(extent.column)}, std::numeric_limits<float>::quiet_NaN());
    const NearestPoint index(positions_px);
    const double reach_px = std::max(scan_step(positions_px), cell_px);
    for_each_pixel(map.shape, [&](int r, int c) {
        const Point at = bounds.low + Point{r + 0.5, c + 0.5} * cell_px;
        if (const auto j = index.nearest(at, 1).front(); (positions_px[j] - at).squared() <= reach_px * reach_px)
            map(r, c) = values[j];
    });
    return grey_panel(title, map, pixel_m * cell_px, 0.002);
}

std::vector<Panel> frame_panels(const Image<float>& mean_frame) {
    Panel mask{"masked in red", Canvas(mean_frame.shape), {}};
    std::ranges::transform(mean_frame.values, mask.image.values.begin(), [](float counts) {
        return counts < 0 ? Colour{220, 30, 30} : grey(0.88);
    });
    return {counts_panel("mean frame", mean_frame), mask};
}

Panel subsets_panel(std::span<const Point> positions_px, const std::vector<std::span<const std::uint32_t>>& subsets,
                    Point pixel_m) {
    constexpr int map_side = 620;
    constexpr int border = 10;
    const Point extent = Bounds(positions_px).extent();
    const double dots_per_px = map_side / std::max({extent.row, extent.column, 1.0});
    const auto dots = [&](double px) { return static_cast<int>(px * dots_per_px); };
    Panel panel{"subsets, shared frames in black",
                Canvas({dots(extent.row) + 2 * border, dots(extent.column) + 2 * border}, grey(0.96)),
                pixel_m * (1 / dots_per_px)};
    const int mark = std::clamp(static_cast<int>(map_side / std::sqrt(positions_px.size()) / 3), 1, border);
    std::vector<bool> drawn(positions_px.size());
    for (std::size_t k = 0; k < subsets.size(); ++k) {
        for (const auto j : subsets[k]) {
            const Point at = positions_px[j];
            fill(panel.image, {border + dots(at.row) - mark / 2, border + dots(at.column) - mark / 2, {mark, mark}},
                 drawn[j] ? black : hue(static_cast<double>(k) * std::numbers::phi, 0.9));
            drawn[j] = true;
        }
    }
    return panel;
}

}  // namespace ptycho
