// A header either is refused, or describes an array that starts within the bytes that were given.
#include <cstdint>
#include <cstdlib>

#include "codec/codec.hpp"
#include "codec/npy.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    namespace codec = ptycho::codec;
    try {
        const codec::NpyHeader header = codec::parse_npy_header({reinterpret_cast<const char*>(data), size});
        if (header.offset > size || header.element_bytes == 0 || header.bytes % header.element_bytes != 0) std::abort();
    } catch (const codec::Damaged&) {
        return 0;
    } catch (const codec::NotNumbers&) {
        return 0;
    }
    return 0;
}
