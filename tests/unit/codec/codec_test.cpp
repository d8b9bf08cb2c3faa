#include "codec/codec.hpp"

#include <lz4.h>

#include <algorithm>

#include "catch.hpp"
#include "core/random.hpp"

namespace ptycho::codec {
namespace {

using Buffer = std::vector<std::uint8_t>;

void put_big_endian(Buffer& to, std::size_t value, int bytes) {
    while (bytes-- > 0) to.push_back(static_cast<std::uint8_t>(value >> (8 * bytes)));
}

/// Bit by bit, from the format's description.
Buffer bit_planes(Bytes elements, std::size_t element_bytes) {
    const std::size_t count = elements.size() / element_bytes;
    Buffer planes(elements.size());
    for (std::size_t j = 0; j < count; ++j)
        for (std::size_t k = 0; k < 8 * element_bytes; ++k)
            if ((elements[j * element_bytes + k / 8] >> k % 8 & 1) != 0)
                planes[k * count / 8 + j / 8] |= static_cast<std::uint8_t>(1U << j % 8);
    return planes;
}

Buffer encoded(const Chunk& chunk, Bytes plain, std::size_t block) {
    const bool bitshuffle = chunk.method == Method::bitshuffle_lz4;
    const std::size_t left_over = bitshuffle ? plain.size() % (8 * chunk.element_bytes) : 0;
    Buffer all;
    put_big_endian(all, plain.size(), 8);
    put_big_endian(all, block, 4);
    while (plain.size() > left_over) {
        const Bytes part = plain.first(std::min(block, plain.size() - left_over));
        const Buffer input = bitshuffle ? bit_planes(part, chunk.element_bytes) : Buffer(part.begin(), part.end());
        Buffer packed(2 * input.size() + 32);
        packed.resize(LZ4_compress_default(reinterpret_cast<const char*>(input.data()),
                                           reinterpret_cast<char*>(packed.data()), static_cast<int>(input.size()),
                                           static_cast<int>(packed.size())));
        if (!bitshuffle && packed.size() >= input.size()) packed = input;
        put_big_endian(all, packed.size(), 4);
        all.insert(all.end(), packed.begin(), packed.end());
        plain = plain.subspan(part.size());
    }
    all.insert(all.end(), plain.begin(), plain.end());
    return all;
}

TEST_CASE("any range of an LZ4 or bitshuffle chunk decodes to what was stored, and a cut chunk is refused") {
    Random random(3);
    Buffer out;
    for (int trial = 0; trial < 500; ++trial) {
        INFO("trial " << trial);
        const std::size_t element_bytes = std::size_t{1} << random.below(4);
        Buffer plain(element_bytes * (1 + random.below(700)));
        const std::size_t busy_bytes = 1 + random.below(element_bytes);
        for (std::size_t i = 0; i < plain.size(); ++i)
            plain[i] = i % element_bytes < busy_bytes ? static_cast<std::uint8_t>(random.below(256)) : 0;
        const Chunk chunk{trial % 2 == 0 ? Method::lz4 : Method::bitshuffle_lz4, false, element_bytes, plain.size()};
        const Buffer stored = encoded(chunk, plain, 8 * element_bytes * (1 + random.below(40)));

        const std::size_t begin = random.below(plain.size());
        const std::size_t count = 1 + random.below(plain.size() - begin);
        const std::size_t first = decode(chunk, stored, {begin, begin + count}, out);
        REQUIRE(first + out.size() >= begin + count);
        REQUIRE(std::ranges::equal(Bytes(out).subspan(begin - first, count), Bytes(plain).subspan(begin, count)));
        REQUIRE_THROWS_AS(decode(chunk, Bytes(stored).first(random.below(stored.size())), {0, 1}, out), Damaged);
    }
}

}  // namespace
}  // namespace ptycho::codec
