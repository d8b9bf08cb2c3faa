#pragma once

#include <filesystem>

#include "core/array.hpp"
#include "io/tiff_file.hpp"

namespace ptycho {

/// A new TIFF file of float pages with their pixel size, written row by row. Failures are RunErrors.
class TiffWriter {
public:
    /// It is a BigTIFF if the pages need that.
    TiffWriter(std::filesystem::path path, Shape shape, std::size_t pages, Point pixel_m);

    /// The next rows. A page that is full is ended.
    void write(Image<float> rows);

private:
    void check(bool done) const;

    std::filesystem::path path_;
    TiffHandle file_;
    Shape shape_;
    Point pixel_m_;
    int row_ = 0;
};

/// Whether a TiffWriter made the file.
bool is_our_tiff(const std::filesystem::path& path);

}  // namespace ptycho
