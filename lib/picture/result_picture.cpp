#include "picture/result_picture.hpp"

#include <algorithm>
#include <numbers>

#include "picture/panels.hpp"

namespace ptycho {
namespace {

Panel probe_panel(const Image<Complex>& mode, Point pixel_m) {
    const float peak = std::abs(std::ranges::max(mode.values, {}, [](Complex value) { return std::norm(value); }));
    Panel panel{"probe, phase as hue", Canvas(mode.shape), pixel_m};
    std::ranges::transform(mode.values, panel.image.values.begin(), [&](Complex value) {
        return hue(std::arg(value) / (2 * std::numbers::pi), std::abs(value) / peak);
    });
    return panel;
}

}  // namespace

Canvas draw_result(const Model& model, const Bounds& corners_px, Point pixel_m) {
    // The middle eighth of each window; further out than that, the object is barely lit.
    const Shape frame = model.probe.front().shape;
    const Shape middle{divide_up(frame.rows, 8), divide_up(frame.columns, 8)};
    Region scanned = corners_px.covered(middle);
    scanned.row += (frame.rows - middle.rows) / 2;
    scanned.column += (frame.columns - middle.columns) / 2;

    const auto panel = [&](const char* title, float (*part)(const Complex&)) {
        Image<float> values(scanned.shape);
        for_each_pixel(scanned.shape,
                       [&](int r, int c) { values(r, c) = part(model.object(scanned.row + r, scanned.column + c)); });
        return grey_panel(title, values, pixel_m, 0.005);
    };
    return arrange({panel("amplitude", [](const Complex& value) { return std::abs(value); }),
                    panel("phase in rad", [](const Complex& value) { return std::arg(value); }),
                    probe_panel(model.probe.front(), pixel_m)});
}

}  // namespace ptycho
