#include "picture/scan_picture.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/layout.hpp"

namespace ptycho {

std::vector<Panel> frame_panels(const Image<float>& mean_frame) {
    Image<float> logarithm(mean_frame.shape);
    std::ranges::transform(mean_frame.values, logarithm.values.begin(),
                           [](float counts) { return std::log10(std::max(counts, 0.0F) + 0.1F); });
    Panel mask{"masked in red", Canvas(mean_frame.shape), {}};
    std::ranges::transform(mean_frame.values, mask.image.values.begin(), [](float counts) {
        return counts < 0 ? Colour{220, 30, 30} : grey(0.88);
    });
    return {grey_panel("mean frame, log10 of counts", logarithm, {}, 0), mask};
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
