#include "io/tiff_file.hpp"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/frame_stack.hpp"

namespace ptycho {
namespace {

thread_local std::string first_error;

[[gnu::format(printf, 2, 0)]] void note_error(const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 256> text{};
    if (first_error.empty() && std::vsnprintf(text.data(), text.size(), format, arguments) > 0)
        first_error = text.data();
}

template <class T>
T field(const TiffHandle& file, std::uint32_t tag) {
    T value{};
    TIFFGetFieldDefaulted(file.get(), tag, &value);
    return value;
}

/// Beyond 4 GiB, ImageJ lists only the first page of a stack.
std::size_t images_stated(const TiffHandle& file) {
    const char* description = field<const char*>(file, TIFFTAG_IMAGEDESCRIPTION);
    const std::string text = description != nullptr ? description : "";
    const std::size_t at = text.find("\nimages=");
    return text.starts_with("ImageJ=") && at != std::string::npos ? std::strtoull(&text[at + 8], nullptr, 10) : 0;
}

}  // namespace

TiffHandle open_tiff(const std::filesystem::path& path, const char* mode) {
    TIFFSetErrorHandler(note_error);
    TIFFSetWarningHandler(nullptr);  // detectors write tags of their own
    return {TIFFOpen(path.c_str(), mode), TIFFClose};
}

std::string take_tiff_error() { return std::exchange(first_error, {}); }

// Mapped into memory, a file that is cut short meanwhile would end the process.
TiffFile::TiffFile(std::filesystem::path path) : path_(std::move(path)), file_(open_tiff(path_, "rm")) {
    if (const std::string error = take_tiff_error(); !file_) fail(error);
    shape_ = page_shape();
}

void TiffFile::fail(const std::string& cause) const {
    throw InputError(path_.string(), " cannot be read (", cause, "); copy the file again");
}

Shape TiffFile::page_shape() const {
    const auto rows = field<std::uint32_t>(file_, TIFFTAG_IMAGELENGTH);
    const auto columns = field<std::uint32_t>(file_, TIFFTAG_IMAGEWIDTH);
    if (std::min(rows, columns) == 0 || std::max(rows, columns) > h5::most_frame_side)
        throw InputError(path_.string(), " has a page of ", rows, " x ", columns, ", beyond the limit of ",
                         h5::most_frame_side, " pixels a side; check that it is the right file");
    return {static_cast<int>(rows), static_cast<int>(columns)};
}

PixelType TiffFile::page_type() const {
    using Kind = PixelType::Kind;
    const auto bits = field<std::uint16_t>(file_, TIFFTAG_BITSPERSAMPLE);
    const auto format = field<std::uint16_t>(file_, TIFFTAG_SAMPLEFORMAT);
    if (TIFFIsCODECConfigured(field<std::uint16_t>(file_, TIFFTAG_COMPRESSION)) == 0)
        throw InputError(path_.string(),
                         " has a compression that this libtiff lacks; save it without, or with deflate");
    if (field<std::uint16_t>(file_, TIFFTAG_SAMPLESPERPIXEL) == 1) {
        if (format == SAMPLEFORMAT_IEEEFP && (bits == 32 || bits == 64)) return {Kind::floating, bits / 8U};
        if ((format == SAMPLEFORMAT_INT || format == SAMPLEFORMAT_UINT) && (bits == 1 || (bits >= 8 && 64 % bits == 0)))
            return {format == SAMPLEFORMAT_INT ? Kind::signed_integer : Kind::unsigned_integer, (bits + 7U) / 8};
    }
    throw InputError(path_.string(),
                     " has colours or an unusual type of pixel; save it as grey integers or 32-bit floats");
}

std::vector<std::uint64_t> TiffFile::pages() {
    const std::size_t stated = images_stated(file_);
    std::vector<std::uint64_t> places;
    for (bool more = true; more && places.size() <= h5::most_frames;) {
        if (page_shape() != shape_)
            throw InputError(path_.string(), ": page ", places.size(), " is ", page_shape(), ", but the first is ",
                             shape_, "; save the frames alone");
        places.push_back(TIFFCurrentDirOffset(file_.get()));
        more = TIFFLastDirectory(file_.get()) == 0;
        if (more && TIFFReadDirectory(file_.get()) == 0)
            fail(cat("page ", places.size(), " is missing: ", take_tiff_error()));
    }
    if (stated > places.size())
        throw InputError(path_.string(), " lists only ", places.size(), " of its ", stated,
                         " images, as ImageJ does in large files; save it as BigTIFF, or as a file for each frame");
    return places;
}

void TiffFile::read(std::uint64_t page, Region region, const PixelRules& rules, std::span<float> pixels) {
    take_tiff_error();
    if (TIFFSetSubDirectory(file_.get(), page) == 0 || page_shape() != shape_) fail("a page has gone");
    const PixelType type = page_type();
    const bool bits = field<std::uint16_t>(file_, TIFFTAG_BITSPERSAMPLE) == 1;
    const bool tiled = TIFFIsTiled(file_.get()) != 0;
    const auto side = [&](std::uint32_t tag, int most) {
        return static_cast<int>(std::clamp<std::uint32_t>(field<std::uint32_t>(file_, tag), 1, most));
    };
    constexpr int most_side = h5::most_frame_side;
    const Shape block = tiled ? Shape{side(TIFFTAG_TILELENGTH, most_side), side(TIFFTAG_TILEWIDTH, most_side)}
                              : Shape{side(TIFFTAG_ROWSPERSTRIP, shape_.rows), shape_.columns};
    const std::size_t row_bytes = bits ? (block.columns + 7U) / 8 : block.columns * type.bytes;
    std::vector<std::uint8_t> stored(block.rows * row_bytes);
    std::vector<std::uint8_t> unpacked(block.columns);

    const auto read_block = [&](Region place) {
        const auto room = static_cast<tmsize_t>(stored.size());
        const tmsize_t got =
            tiled ? TIFFReadEncodedTile(file_.get(), TIFFComputeTile(file_.get(), place.column, place.row, 0, 0),
                                        stored.data(), room)
                  : TIFFReadEncodedStrip(file_.get(), TIFFComputeStrip(file_.get(), place.row, 0), stored.data(), room);
        const Region part = intersection(place, region);
        if (std::cmp_less(got, (part.end_row() - place.row) * row_bytes)) fail(take_tiff_error());
        for (int r = part.row; r < part.end_row(); ++r) {
            const std::uint8_t* row = &stored[(r - place.row) * row_bytes];
            for (std::size_t c = 0; bits && c < unpacked.size(); ++c)
                unpacked[c] = (row[c / 8] & (0x80U >> c % 8)) != 0 ? 1 : 0;
            convert_pixels(
                type, rules, (bits ? unpacked.data() : row) + (part.column - place.column) * type.bytes,
                pixels.subspan(region.shape.index(r - region.row, part.column - region.column), part.shape.columns));
        }
    };
    for (int r = region.row / block.rows * block.rows; r < region.end_row(); r += block.rows)
        for (int c = region.column / block.columns * block.columns; c < region.end_column(); c += block.columns)
            read_block({r, c, block});
}

}  // namespace ptycho
