#include "picture/result_picture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/text.hpp"
#include "optics/modes.hpp"

namespace ptycho {
namespace {

Canvas phase_as_hue(const Image<Complex>& mode) {
    const float peak = std::abs(std::ranges::max(mode.values, {}, [](Complex value) { return std::norm(value); }));
    Canvas image(mode.shape);
    std::ranges::transform(mode.values, image.values.begin(), [&](Complex value) {
        return hue(std::arg(value) / (2 * std::numbers::pi), std::abs(value) / peak);
    });
    return image;
}

ReducedObject reduced(const Mosaic& whole, Region region) {
    const Shape bins = bins_over(region);
    ReducedObject means{Image<float>(bins), Image<float>(bins)};
    Image<float> counts(bins);
    const bool sparse = whole.sparse(region);
    whole.for_each_part(region, [&](const Patch& part) {
        for_each_pixel(part.region.shape, [&](int r, int c) {
            const long row = part.region.row - region.row + r;
            const long column = part.region.column - region.column + c;
            const std::size_t i = bins.index(static_cast<int>(row * bins.rows / region.shape.rows),
                                             static_cast<int>(column * bins.columns / region.shape.columns));
            if (sparse && part.illumination(r, c) == 0) return;
            const float share = 1 / ++counts.values[i];
            means.amplitude.values[i] += share * (std::abs(part.object(r, c)) - means.amplitude.values[i]);
            means.phase.values[i] += share * (std::arg(part.object(r, c)) - means.phase.values[i]);
        });
    });
    // The empty field would otherwise set the range of the greys.
    for (std::size_t i = 0; i < bins.size(); ++i)
        if (counts.values[i] == 0)
            means.amplitude.values[i] = means.phase.values[i] = std::numeric_limits<float>::quiet_NaN();
    return means;
}

/// Drawn at the panel's final size, so that the labels stay sharp. Each mode is as bright as its own peak allows.
Panel planes_panel(const char* title, const Probe& probe, const std::vector<std::string>& labels, Point pixel_m) {
    constexpr int gap = 4;
    const auto count = static_cast<int>(probe.size());
    const auto across = static_cast<int>(std::ceil(std::sqrt(count)));
    const Point size_m{pixel_m.row * probe.front().shape.rows, pixel_m.column * probe.front().shape.columns};
    const int longer = (panel_side + gap) / across - gap;
    const double dot_m = std::max(size_m.row, size_m.column) / longer;
    const auto dots = [&](double length_m) { return std::max(1, static_cast<int>(std::lround(length_m / dot_m))); };
    const Shape cell{dots(size_m.row), dots(size_m.column)};
    const Shape pitch{cell.rows + gap, cell.columns + gap};
    Panel panel{title,
                Canvas({divide_up(count, across) * pitch.rows - gap, across * pitch.columns - gap}, white),
                {dot_m, dot_m}};

    for (int m = 0; m < count; ++m) {
        const Region region{m / across * pitch.rows, m % across * pitch.columns, cell};
        draw_resampled(panel.image, region, phase_as_hue(probe[m]));
        draw_text(panel.image, region.row + 6, region.column + 6, labels[m], white);
    }
    return panel;
}

}  // namespace

Panel probe_panel(const Probe& probe, Point pixel_m) {
    if (probe.size() == 1) return planes_panel("probe, phase as hue", probe, {""}, pixel_m);
    std::vector<std::string> labels;
    for (const auto& mode : probe) labels.push_back(rounded(100 * power(mode) / power(probe)) + '%');
    return planes_panel("probe modes and their power, phase as hue", probe, labels, pixel_m);
}

Panel shapes_panel(const Probe& shapes, const Probe& probe, Point pixel_m) {
    std::vector<std::string> labels;
    for (const auto& shape : shapes)
        labels.push_back(cat(labels.size() + 1, ": ", rounded(100 * std::sqrt(power(shape) / power(probe)), 2), '%'));
    return planes_panel("shapes by which the probe varies, phase as hue", shapes, labels, pixel_m);
}

Region scanned_region(const Bounds& corners_px, Shape frame) {
    // The middle eighth of each window; further out than that, the object is barely lit.
    const Shape middle{divide_up(frame.rows, 8), divide_up(frame.columns, 8)};
    Region scanned = corners_px.covered(middle);
    scanned.row += (frame.rows - middle.rows) / 2;
    scanned.column += (frame.columns - middle.columns) / 2;
    return scanned;
}

Shape bins_over(Region scanned) {
    return {std::min(scanned.shape.rows, panel_side), std::min(scanned.shape.columns, panel_side)};
}

std::vector<Panel> object_panels(const ReducedObject& object, Region scanned, Point pixel_m) {
    const Shape shape = object.amplitude.shape;
    const Point bin_m{pixel_m.row * scanned.shape.rows / shape.rows,
                      pixel_m.column * scanned.shape.columns / shape.columns};
    return {grey_panel("amplitude", object.amplitude, bin_m, 0.005),
            grey_panel("phase in rad", object.phase, bin_m, 0.005)};
}

std::vector<Panel> result_panels(const Mosaic& whole, const Bounds& corners_px, Point pixel_m) {
    const Region scanned = scanned_region(corners_px, whole.probe.front().shape);
    std::vector<Panel> panels = object_panels(reduced(whole, scanned), scanned, pixel_m);
    panels.push_back(probe_panel(whole.probe, pixel_m));
    return panels;
}

}  // namespace ptycho
