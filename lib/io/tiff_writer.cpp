#include "io/tiff_writer.hpp"

#include <tiffio.h>

#include <string_view>
#include <utility>

#include "core/error.hpp"

namespace ptycho {
namespace {

constexpr const char* software = "ptycho-dm";
constexpr double most_classic_bytes = 4e9;

}  // namespace

TiffWriter::TiffWriter(std::filesystem::path path, Shape shape, std::size_t pages, Point pixel_m)
    : path_(std::move(path)),
      file_(open_tiff(path_, static_cast<double>(pages * (sizeof(float) * shape.size() + 8UL * shape.rows + 1024)) >
                                     most_classic_bytes
                                 ? "w8"
                                 : "w")),
      shape_(shape),
      pixel_m_(pixel_m) {
    check(file_ != nullptr);
}

void TiffWriter::check(bool done) const {
    if (!done)
        throw RunError(path_.string(), " could not be written (", take_tiff_error(),
                       "); check the folder's free space");
}

void TiffWriter::write(Image<float> rows) {
    const auto set = [&](std::uint32_t tag, auto value) { check(TIFFSetField(file_.get(), tag, value) == 1); };
    if (row_ == 0) {
        set(TIFFTAG_IMAGELENGTH, shape_.rows);
        set(TIFFTAG_IMAGEWIDTH, shape_.columns);
        set(TIFFTAG_BITSPERSAMPLE, 32);
        set(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
        set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
        set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
        set(TIFFTAG_ROWSPERSTRIP, TIFFDefaultStripSize(file_.get(), 0));
        set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
        set(TIFFTAG_YRESOLUTION, 0.01 / pixel_m_.row);
        set(TIFFTAG_XRESOLUTION, 0.01 / pixel_m_.column);
        set(TIFFTAG_SOFTWARE, software);
    }
    for (int r = 0; r < rows.shape.rows; ++r) check(TIFFWriteScanline(file_.get(), &rows(r, 0), row_++, 0) == 1);
    if (row_ < shape_.rows) return;
    check(TIFFWriteDirectory(file_.get()) == 1);
    row_ = 0;
}

bool is_our_tiff(const std::filesystem::path& path) {
    const TiffHandle file = open_tiff(path, "rm");
    take_tiff_error();
    const char* writer = nullptr;
    return file && TIFFGetField(file.get(), TIFFTAG_SOFTWARE, &writer) == 1 && std::string_view(writer) == software;
}

}  // namespace ptycho
