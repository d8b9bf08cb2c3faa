#include "codec/codec.hpp"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>
extern "C" {
#include <lzf.h>
}

#include <algorithm>

namespace ptycho::codec {
namespace {

using Room = std::span<std::uint8_t>;

Bytes take(Bytes& rest, std::size_t count) {
    if (count > rest.size()) throw Damaged("the compressed data ends early");
    const Bytes taken = rest.first(count);
    rest = rest.subspan(count);
    return taken;
}

std::size_t take_big_endian(Bytes& rest, std::size_t count) {
    std::size_t value = 0;
    for (const std::uint8_t byte : take(rest, count)) value = value << 8U | byte;
    return value;
}

void expand_lz4(Bytes block, Room to) {
    if (block.size() > LZ4_MAX_INPUT_SIZE || to.size() > LZ4_MAX_INPUT_SIZE ||
        LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(to.data()),
                            static_cast<int>(block.size()), static_cast<int>(to.size())) != std::ssize(to))
        throw Damaged("an LZ4 block does not decode to its size");
}

void expand_zstd(Bytes block, Room to) {
    if (ZSTD_decompress(to.data(), to.size(), block.data(), block.size()) != to.size())
        throw Damaged("a Zstandard block does not decode to its size");
}

void expand_lzf(Bytes encoded, Room to) {
    if (encoded.empty() || lzf_decompress(encoded.data(), static_cast<unsigned>(encoded.size()), to.data(),
                                          static_cast<unsigned>(to.size())) != to.size())
        throw Damaged("its LZF stream does not decode to the chunk's size");
}

/// Transposes a matrix of 8 x 8 bits, a row per byte, by swapping ever larger corners.
std::uint64_t transposed(std::uint64_t bits) {
    const auto swap = [&](std::uint64_t corner, unsigned distance) {
        const std::uint64_t change = (bits ^ bits >> distance) & corner;
        bits ^= change | change << distance;
    };
    swap(0x00AA00AA00AA00AA, 7);
    swap(0x0000CCCC0000CCCC, 14);
    swap(0x00000000F0F0F0F0, 28);
    return bits;
}

/// Plane k holds bit k of every element, and element j is bit j % 8 of a plane's byte j / 8.
void join_bit_planes(Bytes planes, std::size_t element_bytes, Room to) {
    const std::size_t plane_bytes = planes.size() / element_bytes / 8;
    std::ranges::fill(to, 0);
    for (std::size_t byte = 0; byte < element_bytes; ++byte) {
        const Bytes eight = planes.subspan(byte * 8 * plane_bytes, 8 * plane_bytes);
        std::uint8_t any = 0;
        for (const std::uint8_t bits : eight) any |= bits;
        if (any == 0) continue;  // as the high bytes of photon counts mostly are
        for (std::size_t group = 0; group < plane_bytes; ++group) {
            std::uint64_t bits = 0;
            for (std::size_t k = 0; k < 8; ++k) bits |= std::uint64_t{eight[k * plane_bytes + group]} << (8 * k);
            bits = transposed(bits);
            for (std::size_t j = 0; j < 8; ++j)
                to[(8 * group + j) * element_bytes + byte] = static_cast<std::uint8_t>(bits >> (8 * j));
        }
    }
}

/// Both formats: the decoded size and the block size, then blocks that each start with their length. Bitshuffle's
/// blocks hold multiples of eight elements, and any others follow the last block as they are.
std::size_t decode_blocks(const Chunk& chunk, Bytes rest, Range wanted, std::vector<std::uint8_t>& out) {
    const bool bitshuffle = chunk.method != Method::lz4;
    const std::size_t unit = bitshuffle ? 8 * chunk.element_bytes : 1;
    if (take_big_endian(rest, 8) != chunk.decoded_bytes)
        throw Damaged("its header states another size than the chunk's");
    const std::size_t block = take_big_endian(rest, 4);
    if (block == 0 || block % unit != 0) throw Damaged("its header states an impossible block size");

    const std::size_t in_blocks = chunk.decoded_bytes / unit * unit;
    const std::size_t first = wanted.begin / block * block;
    out.resize(std::min((wanted.end + block - 1) / block * block, chunk.decoded_bytes) - first);
    std::vector<std::uint8_t> planes;
    for (std::size_t at = 0; at < in_blocks; at += block) {
        const Bytes encoded = take(rest, take_big_endian(rest, 4));
        if (at < first || at >= wanted.end) continue;
        const Room to = Room(out).subspan(at - first, std::min(block, in_blocks - at));
        if (bitshuffle) {
            planes.resize(to.size());
            (chunk.method == Method::bitshuffle_zstd ? expand_zstd : expand_lz4)(encoded, planes);
            join_bit_planes(planes, chunk.element_bytes, to);
        } else if (encoded.size() == to.size()) {
            std::ranges::copy(encoded, to.begin());
        } else {
            expand_lz4(encoded, to);
        }
    }
    const Bytes left_over = take(rest, chunk.decoded_bytes - in_blocks);
    if (first + out.size() > in_blocks) std::ranges::copy(left_over, out.end() - std::ssize(left_over));
    return first;
}

void inflate_all(Bytes encoded, Room to) {
    uLongf size = to.size();
    if (uncompress(to.data(), &size, encoded.data(), encoded.size()) != Z_OK || size != to.size())
        throw Damaged("its deflate stream does not decode to the chunk's size");
}

void join_byte_planes(std::vector<std::uint8_t>& bytes, std::size_t element_bytes) {
    const std::vector<std::uint8_t> planes = bytes;
    const std::size_t count = bytes.size() / element_bytes;
    for (std::size_t byte = 0; byte < element_bytes; ++byte)
        for (std::size_t j = 0; j < count; ++j) bytes[j * element_bytes + byte] = planes[byte * count + j];
}

}  // namespace

std::size_t stated_size(Bytes encoded) { return take_big_endian(encoded, 8); }

std::size_t decode(const Chunk& chunk, Bytes encoded, Range wanted, std::vector<std::uint8_t>& out) {
    if (chunk.element_bytes == 0 || wanted.begin >= wanted.end || wanted.end > chunk.decoded_bytes)
        throw Damaged("it holds nothing where data is expected");
    if (chunk.byte_shuffled) wanted = {0, chunk.decoded_bytes};
    std::size_t first = 0;
    if (chunk.method == Method::stored) {
        if (encoded.size() != chunk.decoded_bytes) throw Damaged("it has another size than the chunk's");
        out.assign(encoded.begin(), encoded.end());
    } else if (chunk.method == Method::deflate || chunk.method == Method::lzf) {
        out.resize(chunk.decoded_bytes);
        (chunk.method == Method::lzf ? expand_lzf : inflate_all)(encoded, out);
    } else {
        first = decode_blocks(chunk, encoded, wanted, out);
    }
    if (chunk.byte_shuffled) join_byte_planes(out, chunk.element_bytes);
    return first;
}

}  // namespace ptycho::codec
