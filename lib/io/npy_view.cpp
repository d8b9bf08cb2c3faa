#include "io/npy_view.hpp"

#include <hdf5.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "codec/codec.hpp"
#include "codec/npy.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace ptycho::h5 {
namespace {

constexpr std::size_t most_reordered_bytes = std::size_t{256} << 20U;

codec::NpyHeader header_of(const std::filesystem::path& path) {
    std::string start(codec::most_npy_header_bytes, '\0');
    std::ifstream in(path, std::ios::binary);
    start.resize(in.read(start.data(), std::ssize(start)).gcount());
    try {
        codec::NpyHeader header = codec::parse_npy_header(start);
        if (std::filesystem::file_size(path) < header.offset + header.bytes) throw codec::Damaged("it is cut short");
        return header;
    } catch (const codec::Damaged& damage) {
        throw InputError(path.string(), " is damaged (", damage.what(), "); copy the file again");
    } catch (const codec::NotNumbers& values) {
        throw InputError(path.string(), " holds ", values.what(), "; save a plain array of numbers");
    }
}

Handle type_of(const codec::NpyHeader& header) {
    const bool floating = header.kind == 'f' || header.kind == 'c';
    const std::size_t bytes = header.kind == 'c' ? header.element_bytes / 2 : header.element_bytes;
    const hid_t real = bytes == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
    const hid_t whole = header.kind == 'i' ? H5T_STD_I64LE : H5T_STD_U64LE;
    Handle type(H5Tcopy(floating ? real : whole));
    if (floating && bytes == 2) {
        H5Tset_fields(type.get(), 15, 10, 5, 0, 10);
        H5Tset_ebias(type.get(), 15);
    }
    H5Tset_size(type.get(), bytes);
    H5Tset_order(type.get(), header.big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
    if (header.kind != 'c') return type;
    Handle pair(H5Tcreate(H5T_COMPOUND, 2 * bytes));
    H5Tinsert(pair.get(), "r", 0, type.get());
    H5Tinsert(pair.get(), "i", bytes, type.get());
    return pair;
}

std::vector<char> in_row_major_order(const std::filesystem::path& path, const codec::NpyHeader& header) {
    if (header.bytes > most_reordered_bytes)
        throw InputError(path.string(), " is in Fortran's order, and beyond the limit of ",
                         bytes_text(most_reordered_bytes), " for that; save numpy.ascontiguousarray of it");
    std::vector<char> stored(header.bytes);
    if (!std::ifstream(path, std::ios::binary)
             .seekg(static_cast<std::streamoff>(header.offset))
             .read(stored.data(), std::ssize(stored)))
        throw InputError(path.string(), " could not be read to its end; check the file system");
    std::vector<char> ordered(stored.size());
    const std::size_t width = header.element_bytes;
    for (std::size_t from = 0; from < stored.size() / width; ++from) {
        std::size_t to = 0;
        std::size_t rest = from;
        for (const std::size_t side : header.shape) {
            to = to * side + rest % side;
            rest /= side;
        }
        std::memcpy(&ordered[to * width], &stored[from * width], width);
    }
    return ordered;
}

}  // namespace

Handle empty_view() {
    static std::atomic<std::size_t> views = 0;  // HDF5 tells files in memory apart by their names
    const Handle access = file_access();
    H5Pset_fapl_core(access.get(), 4096, false);
    return Handle(H5Fcreate(cat("/dev/null/view", ++views).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.get()));
}

Handle npy_view(const std::filesystem::path& path) {
    const codec::NpyHeader header = header_of(path);
    Handle file = empty_view();
    const Handle type = type_of(header);
    const std::vector<hsize_t> shape(header.shape.begin(), header.shape.end());
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_fill_time(creation.get(), H5D_FILL_TIME_NEVER);
    if (!header.column_major && header.bytes > 0)
        H5Pset_external(creation.get(), std::filesystem::absolute(path).c_str(), static_cast<off_t>(header.offset),
                        header.bytes);
    const Handle array(
        H5Dcreate2(file.get(), "array", type.get(), space.get(), H5P_DEFAULT, creation.get(), H5P_DEFAULT));
    if (!array.valid() || (header.column_major && H5Dwrite(array.get(), type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                                           in_row_major_order(path, header).data()) < 0))
        throw InputError(path.string(), " cannot be read (", last_error(), "); save the array as HDF5");
    return file;
}

}  // namespace ptycho::h5
