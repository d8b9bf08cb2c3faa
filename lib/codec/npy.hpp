#pragma once

#include <cstddef>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace ptycho::codec {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::size_t most_npy_header_bytes = 1U << 16U;

/// The file is sound, but its values are no plain numbers.
class NotNumbers : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// What the start of a NumPy .npy file says of the array that follows.
struct NpyHeader {
    char kind = 'f';  ///< 'b'oolean, 'i'nteger, 'u'nsigned, 'f'loating or 'c'omplex
    std::size_t element_bytes = 0;
    bool big_endian = false;
    bool column_major = false;
    std::vector<std::size_t> shape;
    std::size_t offset = 0;  ///< of the values in the file
    std::size_t bytes = 0;   ///< of all values
};

/// Throws Damaged or NotNumbers.
NpyHeader parse_npy_header(std::string_view start);

}  // namespace ptycho::codec
