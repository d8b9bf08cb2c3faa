#include "export/view.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "log/json.hpp"
#include "model/layout.hpp"
#include "optics/geometry.hpp"
#include "optics/modes.hpp"
#include "optics/shift.hpp"
#include "start/from_result.hpp"

namespace ptycho {
namespace {

constexpr std::size_t band_pixels = std::size_t{1} << 21U;
constexpr int most_compared_side = 1024;

std::vector<Region> bands_of(Region region) {
    const auto rows = static_cast<int>(std::max<std::size_t>(band_pixels / region.shape.columns, 2));
    std::vector<Region> bands;
    for (int row = region.row; row < region.end_row(); row += rows)
        bands.push_back({row, region.column, {std::min(rows, region.end_row() - row), region.shape.columns}});
    return bands;
}

Point middle_of(Region region) {
    return {region.row + region.shape.rows / 2.0, region.column + region.shape.columns / 2.0};
}

/// The slopes of the phase along both axes, less their mean. Neither a ramp nor a wrap shows in them.
Image<Complex> phase_slopes(const Patch& patch) {
    Image<Complex> slopes(patch.object.shape);
    std::vector<std::size_t> lit;
    std::complex<double> sum;
    for_each_pixel({slopes.shape.rows - 1, slopes.shape.columns - 1}, [&](int r, int c) {
        if (std::min({patch.illumination(r, c), patch.illumination(r + 1, c), patch.illumination(r, c + 1)}) == 0)
            return;
        const Complex back = std::conj(patch.object(r, c));
        sum += slopes(r, c) = {std::arg(patch.object(r + 1, c) * back), std::arg(patch.object(r, c + 1) * back)};
        lit.push_back(slopes.shape.index(r, c));
    });
    for (const std::size_t i : lit) slopes.values[i] -= Complex(sum / static_cast<double>(lit.size()));
    return slopes;
}

}  // namespace

View::View(std::filesystem::path file, std::optional<std::size_t> slice, const View* first)
    : file_(std::move(file)), slice_(slice) {
    const StoredResult result(file_, slice_);
    pixel_m_ = result.pixel_m();
    origin_m_ = result.origin_m();
    energy_ev = hc_ev_m / result.wavelength_m();
    probe_norm = std::sqrt(power(result.probe()));
    if (const Json summary = Json::parse(result.summary(), nullptr, false);
        summary.contains("angle_deg") && summary["angle_deg"].is_number())
        angle_deg = summary["angle_deg"].get<double>();
    find_lit(result);
    if (first == nullptr) return;

    for (const double ratio : {pixel_m_.row / first->pixel_m_.row, pixel_m_.column / first->pixel_m_.column})
        if (ratio > 8 || ratio < 1.0 / 8)
            throw InputError(file_.string(), " and ", first->file_.string(),
                             " have pixels more than 8 times apart; export them one by one");
    // Fields that lie apart are of a sample that was moved, or were measured from another zero.
    const Point apart_m = first->origin_m_ - origin_m_;
    grid_ = regridding(pixel_m_, first->pixel_m_, {apart_m.row / pixel_m_.row, apart_m.column / pixel_m_.column}, {});
    const Point off = grid_.at(middle_of(first->own_lit_)) - middle_of(own_lit_);
    if (2 * std::abs(off.row) > own_lit_.shape.rows || 2 * std::abs(off.column) > own_lit_.shape.columns)
        grid_ = regridding(pixel_m_, first->pixel_m_, middle_of(own_lit_), middle_of(first->own_lit_));
}

void View::find_lit(const StoredResult& result) {
    const std::vector<Region> bands = bands_of({0, 0, result.object_shape()});
    double sum = 0;
    double squares = 0;
    for (const Region band : bands) {
        for (const double light : result.illumination(band).values) {
            sum += light;
            squares += light * light;
        }
    }
    least_light_ = least_light(sum, squares);
    std::optional<Bounds> bounds;
    for (const Region band : bands) {
        const Image<float> light = result.illumination(band);
        for_each_pixel_in(band, [&](int r, int c) {
            if (const Point at{1.0 * r, 1.0 * c}; light.values[band.index(r, c)] > least_light_)
                (bounds ? *bounds : bounds.emplace(at)).include(at);
        });
    }
    if (!bounds) throw InputError(file_.string(), " has no lit pixel; name another result");
    own_lit_ = bounds->covered({1, 1});
}

Region View::lit() const {
    const auto in_stack = [&](int row, int column) {
        return Point{(row - grid_.origin_px.row) / grid_.step_px.row,
                     (column - grid_.origin_px.column) / grid_.step_px.column};
    };
    Bounds bounds(in_stack(own_lit_.row, own_lit_.column));
    bounds.include(in_stack(own_lit_.end_row() - 1, own_lit_.end_column() - 1));
    return bounds.covered({1, 1});
}

Patch View::read(Region region) const {
    Patch patch = regridded_patch(StoredResult(file_, slice_), grid_, region);
    std::ranges::replace_if(
        patch.illumination.values, [&](float light) { return light <= least_light_; }, 0.0F);
    return patch;
}

void View::align_with(const View& earlier) {
    Region part = intersection(lit(), earlier.lit());
    const Shape most{std::min(part.shape.rows, most_compared_side), std::min(part.shape.columns, most_compared_side)};
    if (std::min(most.rows, most.columns) < 16) return;
    part = {part.row + (part.shape.rows - most.rows) / 2, part.column + (part.shape.columns - most.columns) / 2, most};
    const Point shift = best_shift(phase_slopes(read(part)), phase_slopes(earlier.read(part)));
    // Any further, and the two have nothing in common.
    if (!std::isfinite(shift.squared()) || 4 * std::abs(shift.row) >= most.rows ||
        4 * std::abs(shift.column) >= most.columns)
        return;
    shift_px_ = shift;
    grid_.origin_px = grid_.at(shift * -1);
}

// Each band but the first repeats the last row of the one before.
void View::for_each_unwrapped(Region field,
                              const std::function<void(const Patch&, const Image<float>&, int)>& visit) const {
    std::vector<float> last_row;
    for (Region band : bands_of(field)) {
        const int repeated = last_row.empty() ? 0 : 1;
        band.row -= repeated;
        band.shape.rows += repeated;
        const Patch patch = read(band);
        const Image<float> phase = unwrapped_phase(patch.object, patch.illumination, last_row);
        last_row.assign(phase.values.end() - band.shape.columns, phase.values.end());
        visit(patch, phase, repeated);
    }
}

void View::find_empty_space(Region field, std::optional<Region> given) {
    const Region searched = intersection(given.value_or(field), field);
    const int step =
        1 + static_cast<int>(std::sqrt(static_cast<double>(std::min(searched.shape.size(), lit().shape.size()))) / 256);
    std::vector<PhaseSample> samples;
    for_each_unwrapped(field, [&](const Patch& patch, const Image<float>& phase, int /*first_row*/) {
        for_each_pixel_in(intersection(searched, patch.region), [&](int r, int c) {
            if (const std::size_t i = patch.region.index(r, c);
                r % step == 0 && c % step == 0 && patch.illumination.values[i] > 0)
                samples.push_back({{1.0 * r, 1.0 * c}, phase.values[i], std::abs(patch.object.values[i])});
        });
    });
    Bounds spread(samples.empty() ? Point{} : samples.front().at);
    for (const PhaseSample& sample : samples) spread.include(sample.at);
    if (std::min(spread.extent().row, spread.extent().column) < 2)
        throw InputError(file_.string(),
                         " has no 3 x 3 well-lit pixels where empty space is sought; set --air within rows ", lit().row,
                         " to ", lit().end_row() - 1, " and columns ", lit().column, " to ", lit().end_column() - 1);
    empty_ = given ? fit_empty_space(samples) : ptycho::find_empty_space(samples);
}

void View::for_each_band(Region field, double factor, const BandSink& sink) const {
    for_each_unwrapped(field, [&](const Patch& patch, const Image<float>& unwrapped, int first_row) {
        const Region band{
            patch.region.row + first_row, field.column, {patch.region.shape.rows - first_row, field.shape.columns}};
        Image<float> amplitude(band.shape, std::numeric_limits<float>::quiet_NaN());
        Image<float> phase = amplitude;
        for_each_pixel_in(band, [&](int r, int c) {
            const std::size_t i = patch.region.index(r, c);
            if (patch.illumination.values[i] == 0) return;
            amplitude.values[band.index(r, c)] = static_cast<float>(factor * std::abs(patch.object.values[i]));
            phase.values[band.index(r, c)] =
                static_cast<float>(unwrapped.values[i] - empty_.phase.at({1.0 * r, 1.0 * c}));
        });
        sink(band.row - field.row, std::move(amplitude), std::move(phase));
    });
}

}  // namespace ptycho
