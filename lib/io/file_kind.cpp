#include "io/file_kind.hpp"

#include <array>
#include <fstream>
#include <string>
#include <string_view>

#include "codec/npy.hpp"
#include "core/error.hpp"
#include "core/text_file.hpp"
#include "io/file.hpp"

namespace ptycho {
namespace {

struct Unread {
    std::string_view magic;
    const char* name;
    const char* conversion;
};

constexpr std::array unread{
    Unread{"PK\x03\x04", "a zip archive, such as NumPy's .npz", "unzip it, and name the .npy files in it"},
    Unread{"MATLAB 5.0", "a .mat file of before version 7.3",
           "in MATLAB, load it and save it with -v7.3, which is HDF5"},
    Unread{"###CBF", "a CBF image", "convert the images with fabio-convert -F tifimage"},
    Unread{"{\nHeaderID", "an EDF image", "convert the images with fabio-convert -F tifimage"},
    Unread{"\n{\r\nEDF_", "an EDF image", "convert the images with fabio-convert -F tifimage"},
    Unread{"{\nEDF_", "an EDF image", "convert the images with fabio-convert -F tifimage"},
    Unread{"\x1f\x8b", "compressed with gzip", "unpack it with gunzip"}};

}  // namespace

FileKind kind_of(const std::filesystem::path& path) {
    using namespace std::string_view_literals;
    require_readable(path);
    if (!std::filesystem::is_regular_file(path)) return FileKind::other;  // a pipe can be read only once
    if (h5::is_hdf5(path)) return FileKind::hdf5;
    std::string start(16, ' ');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    if (start.starts_with(codec::npy_magic)) return FileKind::npy;
    for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})
        if (start.starts_with(magic)) return FileKind::tiff;
    for (const auto& [magic, name, conversion] : unread)
        if (start.starts_with(magic))
            throw InputError(path.string(), " is ", name, ", which is not read; ", conversion);
    return FileKind::other;
}

}  // namespace ptycho
