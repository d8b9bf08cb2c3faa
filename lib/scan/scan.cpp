#include "scan/scan.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.hpp"
#include "core/layout.hpp"
#include "core/optics.hpp"
#include "io/file.hpp"

namespace ptycho {
namespace {

const std::string detector = "/entry_1/instrument_1/detector_1";

h5::Dataset required(const h5::File& file, const std::vector<std::string>& paths, const std::string& remedy) {
    if (auto dataset = file.find_first(paths)) return std::move(*dataset);
    throw InputError(file.name(), ": ", paths.front(), " is missing; ", remedy);
}

double positive(const h5::File& file, const std::string& path, const std::string& key) {
    const auto values = required(file, {path}, "set " + key).numbers();
    if (values.empty() || !std::isfinite(values[0]) || values[0] <= 0)
        throw InputError(file.name(), ": ", path, " is not a positive number; set ", key);
    return values[0];
}

std::vector<bool> read_mask(const h5::File& file, Shape frame) {
    std::vector<bool> invalid(frame.size());
    const auto mask = file.find(detector + "/mask");
    if (!mask) return invalid;
    if (mask->shape() != h5::Extent{1UL * frame.rows, 1UL * frame.columns})
        throw InputError(mask->where(), " has the shape ", mask->shape_text(), ", but frames are ", frame, "; mend it");
    const auto bits = mask->numbers();
    for (std::size_t i = 0; i < bits.size(); ++i) invalid[i] = bits[i] != 0 && bits[i] != 0x1000;
    return invalid;
}

}  // namespace

FrameReader::FrameReader(h5::Dataset frames, std::vector<bool> invalid)
    : frames_(std::move(frames)), invalid_(std::move(invalid)) {}

void FrameReader::read(std::span<const std::uint32_t> frames, std::span<float> counts, int /*threads*/) {
    const h5::Handle space(H5Dget_space(frames_.id()));
    const std::array<hsize_t, 3> count{1, frames_.shape()[1], frames_.shape()[2]};
    const h5::Handle one(H5Screate_simple(3, count.data(), nullptr));
    for (const auto frame : frames) {
        const std::array<hsize_t, 3> start{frame, 0, 0};
        H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
        if (H5Dread(frames_.id(), H5T_NATIVE_FLOAT, one.get(), space.get(), H5P_DEFAULT, counts.data()) < 0)
            throw InputError(frames_.where(), ": frame ", frame, " cannot be read (", h5::last_error(),
                             "); copy the file again");
        for (std::size_t i = 0; i < invalid_.size(); ++i)
            counts[i] = invalid_[i] || !std::isfinite(counts[i]) ? -1 : std::max(counts[i], 0.0F);
        counts = counts.subspan(invalid_.size());
    }
}

Scan open_scan(const Config& config) {
    const h5::File file(config.input.file);
    auto frames = required(file, {"/entry_1/data_1/data", detector + "/data"}, "name a CXI scan");
    const auto translation = required(file, {"/entry_1/sample_1/geometry_1/translation"}, "add the positions");
    if (frames.shape().size() != 3 || frames.size() == 0) throw InputError(frames.where(), " is not a stack of frames");
    const std::size_t count = frames.shape()[0];
    if (translation.shape() != h5::Extent{count, 3})
        throw InputError(translation.where(), " has the shape ", translation.shape_text(), ", but there are ", count,
                         " frames; store one position for each");
    Scan scan{{}, count, first_frames(count), {}, {}};
    ScanGeometry& geometry = scan.geometry;
    geometry.frame = {static_cast<int>(frames.shape()[1]), static_cast<int>(frames.shape()[2])};
    const auto& given = config.geometry;
    geometry.wavelength_m =
        hc_ev_m / (given.energy_ev
                       ? *given.energy_ev
                       : positive(file, "/entry_1/instrument_1/source_1/energy", "geometry.energy_ev") / joules_per_ev);
    geometry.pixel_m = object_pixel_m(
        geometry.wavelength_m,
        given.distance_m ? *given.distance_m : positive(file, detector + "/distance", "geometry.distance_m"),
        geometry.frame,
        given.detector_pixel_m ? *given.detector_pixel_m
                               : Point{positive(file, detector + "/y_pixel_size", "geometry.detector_pixel_m"),
                                       positive(file, detector + "/x_pixel_size", "geometry.detector_pixel_m")});
    const auto xyz = translation.numbers();
    for (std::size_t j = 0; j < count; ++j) scan.positions_px.push_back({xyz[3 * j + 1], xyz[3 * j]});
    geometry.first_position_m = Bounds(scan.positions_px).low;
    const auto whole = [](Point at) { return Point{std::rint(at.row), std::rint(at.column)}; };
    bool fractional = false;
    for (Point& at : scan.positions_px) {
        at = at - geometry.first_position_m;
        at = {at.row / geometry.pixel_m.row, at.column / geometry.pixel_m.column};
        if (!(at.squared() < 1e9)) throw InputError(translation.where(), " spans too many pixels; check its unit");
        fractional = fractional || (at - whole(at)).squared() > 1e-6;
    }
    geometry.subpixel = config.solver.subpixel.value_or(fractional);
    if (!geometry.subpixel) std::ranges::transform(scan.positions_px, scan.positions_px.begin(), whole);
    scan.reader = std::make_unique<FrameReader>(std::move(frames), read_mask(file, geometry.frame));
    return scan;
}

}  // namespace ptycho
