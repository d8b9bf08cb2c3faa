#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

/// Decoders for the HDF5 filters that detectors use. They check every length, and any thread may call them.
namespace ptycho::codec {

using Bytes = std::span<const std::uint8_t>;

/// The data is not what its format says.
class Damaged : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class Method { stored, deflate, lz4, bitshuffle_lz4, bitshuffle_zstd, lzf };

struct Chunk {
    Method method = Method::stored;
    bool byte_shuffled = false;  ///< by HDF5's shuffle filter, before the method
    std::size_t element_bytes = 1;
    std::size_t decoded_bytes = 0;
};

struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
};

/// Decodes at least the wanted bytes of a chunk into `out`, and returns the place in the chunk of out[0].
/// The LZ4 and bitshuffle formats are made of blocks, and those outside the range are skipped.
std::size_t decode(const Chunk& chunk, Bytes encoded, Range wanted, std::vector<std::uint8_t>& out);

/// The decoded size that the header of an LZ4 or bitshuffle chunk states.
std::size_t stated_size(Bytes encoded);

}  // namespace ptycho::codec
