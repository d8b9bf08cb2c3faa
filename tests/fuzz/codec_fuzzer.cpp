// A chunk either is refused as damaged or decodes; and a part of it decodes to the same bytes as the whole.
#include <algorithm>
#include <cstdlib>

#include "codec/codec.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    namespace codec = ptycho::codec;
    constexpr std::size_t settings = 5;
    if (size < settings) return 0;
    const codec::Chunk chunk{static_cast<codec::Method>(data[0] % 6), data[0] > 200, data[1] % 9U, data[2]};
    const codec::Bytes encoded(data + settings, size - settings);
    const codec::Range wanted{data[3], data[4]};
    std::vector<std::uint8_t> part;
    std::vector<std::uint8_t> whole;
    try {
        const std::size_t first = codec::decode(chunk, encoded, wanted, part);
        if (first > wanted.begin || first + part.size() < wanted.end) std::abort();
        codec::decode(chunk, encoded, {0, chunk.decoded_bytes}, whole);
        if (!std::ranges::equal(part, codec::Bytes(whole).subspan(first, part.size()))) std::abort();
    } catch (const codec::Damaged&) {
        return 0;
    }
    return 0;
}
