#include "io/foreign_array.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/result_paths.hpp"
#include "io/storage.hpp"

namespace ptycho {
namespace {

bool has_images(const h5::Dataset& dataset) {
    const h5::Extent& shape = dataset.shape();
    return dataset.is_complex() && shape.size() >= 2 && dataset.size() > 0 && std::ranges::max(shape) <= 1'000'000;
}

h5::Dataset find_array(const h5::File& file, const std::string& stated, const std::string& what) {
    if (auto array = stated.empty() ? std::nullopt : file.find(stated); array && has_images(*array))
        return std::move(*array);
    std::vector<std::string> all = file.datasets();
    std::erase_if(all, [&](const std::string& path) { return !has_images(*file.find(path)); });
    std::vector<std::string> named = all;
    const auto mentions = [](const std::string& path, const char* word) {
        return lower_case(path).find(word) != std::string::npos;
    };
    std::erase_if(named, [&](const std::string& link) {
        const std::string path = link + file.find(link)->path();
        const bool probe = mentions(path, "probe") || mentions(path, "illumination");
        const bool object = mentions(path, "obj") || mentions(path, "image_");
        return all.size() == 1 ? (what == "probe" ? object && !probe : probe && !object)
                               : !(what == "probe" ? probe : object);
    });
    if (stated.empty() && named.size() == 1) return std::move(*file.find(named.front()));
    if (all.empty())
        throw InputError(file.name(), " has no complex array; set ", what, ".file to a result, or to a file with one");
    all.resize(std::min<std::size_t>(all.size(), 12));
    throw InputError(
        file.name(),
        stated.empty() ? ": it is not clear which array is the " + what : " has no complex array " + excerpt(stated),
        "; set ", what, ".dataset to one of ", join(all));
}

bool written_by(const h5::File& file, const std::string& program) {
    const auto name = file.find_first({result_path::program, "/entry_1/program_name", "/program_name"});
    return name && lower_case(join(name->texts())).starts_with(program);
}

}  // namespace

bool is_foreign(const std::filesystem::path& path, const std::string& dataset) {
    if (const FileKind kind = kind_of(path); kind != FileKind::hdf5) return kind == FileKind::npy;
    return !dataset.empty() || !written_by(h5::File(path), "ptycho-dm");
}

ForeignArray::ForeignArray(const std::filesystem::path& path, const std::string& dataset, const std::string& what)
    : file_(path), array_(find_array(file_, dataset, what)), reverses_rows_(written_by(file_, "pynx")) {
    h5::require_written(array_);
}

std::optional<Point> ForeignArray::pixel_m() const {
    const auto beside = [&](const char* name) {
        const auto dataset = file_.find(std::filesystem::path(array_.path()).replace_filename(name));
        return dataset && dataset->is_numeric() && dataset->size() > 0 ? dataset->numbers() : std::vector{0.0};
    };
    for (const Point pixel : {Point{beside("y_pixel_size").front(), beside("x_pixel_size").front()},
                              Point{beside("_psize").front(), beside("_psize").back()},
                              Point{array_.attribute_number("pixel_height_m").value_or(0),
                                    array_.attribute_number("pixel_width_m").value_or(0)}})
        if (pixel.row > 0 && pixel.column > 0 && std::isfinite(pixel.squared())) return pixel;
    return std::nullopt;
}

Shape ForeignArray::object_shape() const {
    return {static_cast<int>(array_.shape().end()[-2]), static_cast<int>(array_.shape().back())};
}

Image<Complex> ForeignArray::plane(Region region, std::size_t index) const {
    if (reverses_rows_) region.row = object_shape().rows - region.end_row();
    const Image<Complex> stored = array_.image<Complex>(region, index);
    Image<Complex> made(region.shape);
    for_each_pixel(made.shape, [&](int r, int c) {
        made(r, c) = stored(reverses_rows_ ? made.shape.rows - 1 - r : r, c);
        if (!std::isfinite(std::norm(made(r, c))))
            throw InputError(where(), " has values that are not finite; replace them");
    });
    return made;
}

Probe ForeignArray::probe() const {
    if (array_.size() > h5::most_values)
        throw InputError(where(), " has the shape ", array_.shape_text(),
                         ", too large for a probe; set probe.dataset to another array");
    Probe modes;
    for (std::size_t m = 0; m < planes(); ++m) modes.push_back(plane({0, 0, object_shape()}, m));
    return modes;
}

Image<Complex> ForeignArray::object(Region region) const {
    Image<Complex> product = plane(region, 0);
    for (std::size_t slice = 1; slice < planes(); ++slice)
        std::ranges::transform(product.values, plane(region, slice).values, product.values.begin(), std::multiplies{});
    return product;
}

}  // namespace ptycho
