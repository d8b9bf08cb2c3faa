#include "codec/npy.hpp"

#include <random>
#include <string>

#include "catch.hpp"
#include "codec/codec.hpp"
#include "core/text.hpp"

namespace ptycho::codec {
namespace {

std::string header_with(const std::string& shape) {
    const std::string text = "{'descr': '>u2', 'fortran_order': True, 'shape': (" + shape + "), }\n";
    return cat(npy_magic, '\1', '\0', static_cast<char>(text.size()), '\0', text);
}

TEST_CASE("a NumPy header gives back any shape, and is refused wherever it is cut") {
    std::mt19937 random(1);
    for (int trial = 0; trial < 50; ++trial) {
        std::vector<std::size_t> shape(random() % 5);
        std::size_t bytes = 2;
        for (std::size_t& side : shape) bytes *= side = random() % 1000;
        const std::string text = header_with(join(shape) + (shape.size() == 1 ? "," : ""));
        const NpyHeader header = parse_npy_header(text);
        CHECK((header.shape == shape && header.bytes == bytes && header.offset == text.size()));
        CHECK((header.kind == 'u' && header.big_endian && header.column_major));
        CHECK_THROWS_AS(parse_npy_header(text.substr(0, random() % text.size())), Damaged);
    }
    CHECK_THROWS_AS(parse_npy_header(header_with("4294967296, 4294967296")), Damaged);
}

}  // namespace
}  // namespace ptycho::codec
