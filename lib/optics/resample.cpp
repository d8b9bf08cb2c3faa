#include "optics/resample.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ptycho {
namespace {

/// Of the Lanczos kernel. With 8, waves up to 0.8 of the coarser grid's limit keep their amplitude to about 1%.
constexpr int sinc_lobes = 8;

/// The weights of consecutive old pixels in one new pixel.
struct Taps {
    int first = 0;
    std::vector<float> weights;

    [[nodiscard]] int end() const { return first + static_cast<int>(weights.size()); }
};

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

bool copies_axis(double origin, double step) { return step == 1 && origin == std::rint(origin); }

Taps taps_at(double origin, double step, int pixel) {
    const double at = origin + pixel * step;
    if (copies_axis(origin, step)) return {static_cast<int>(at), {1}};
    const double width = std::max(step, 1.0);
    Taps taps{static_cast<int>(std::ceil(at - sinc_lobes * width)), {}};
    double sum = 0;
    for (int k = taps.first; k <= at + sinc_lobes * width; ++k) {
        const double x = (k - at) / width;
        taps.weights.push_back(static_cast<float>(sinc(x) * sinc(x / sinc_lobes)));
        sum += taps.weights.back();
    }
    for (float& weight : taps.weights) weight /= static_cast<float>(sum);
    return taps;
}

/// Resamples along the rows, whose first old pixel is `held`, and transposes. Two passes thus do both axes.
Image<Complex> resampled_across(const Image<Complex>& image, int held, double origin, double step, int first,
                                int count) {
    std::vector<Taps> all(count);
    for (int i = 0; i < count; ++i) all[i] = taps_at(origin, step, first + i);
    Image<Complex> turned({count, image.shape.rows});
    for_each_pixel({image.shape.rows, count}, [&](int r, int i) {
        const Taps& taps = all[i];
        const int end = std::min(taps.end(), held + image.shape.columns);
        Complex sum = 0;
        for (int k = std::max(taps.first, held); k < end; ++k) sum += taps.weights[k - taps.first] * image(r, k - held);
        turned(i, r) = sum;
    });
    return turned;
}

}  // namespace

bool Regridding::coincides() const {
    return copies_axis(origin_px.row, step_px.row) && copies_axis(origin_px.column, step_px.column);
}

Regridding regridding(Point old_pixel_m, Point new_pixel_m, Point old_px, Point new_px) {
    const auto snapped = [](double value, double to, double within) {
        return std::abs(value - to) <= within ? to : value;
    };
    Regridding grid;
    for (const auto axis : {&Point::row, &Point::column}) {
        grid.step_px.*axis = snapped(new_pixel_m.*axis / old_pixel_m.*axis, 1, 1e-6);
        const double origin = old_px.*axis - new_px.*axis * grid.step_px.*axis;
        grid.origin_px.*axis = snapped(origin, std::rint(origin), 1e-3);  // as solver.subpixel counts whole pixels
    }
    return grid;
}

Region footprint(const Regridding& grid, Region wanted) {
    const auto down = [&](int row) { return taps_at(grid.origin_px.row, grid.step_px.row, row); };
    const auto across = [&](int column) { return taps_at(grid.origin_px.column, grid.step_px.column, column); };
    const int row = down(wanted.row).first;
    const int column = across(wanted.column).first;
    return {row, column, {down(wanted.end_row() - 1).end() - row, across(wanted.end_column() - 1).end() - column}};
}

Image<Complex> resampled(const Image<Complex>& image, Region held, const Regridding& grid, Region wanted) {
    const Image<Complex> turned = resampled_across(image, held.column, grid.origin_px.column, grid.step_px.column,
                                                   wanted.column, wanted.shape.columns);
    return resampled_across(turned, held.row, grid.origin_px.row, grid.step_px.row, wanted.row, wanted.shape.rows);
}

}  // namespace ptycho
