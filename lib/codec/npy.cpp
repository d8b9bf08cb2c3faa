#include "codec/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string>

#include "codec/codec.hpp"
#include "core/text.hpp"

namespace ptycho::codec {
namespace {

/// The header is a Python dictionary. This is its text from a key's value on.
std::string_view after_key(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.find(key));
    if (colon == std::string_view::npos) throw Damaged(cat("its header has no ", key));
    return trimmed(header.substr(colon + 1));
}

void read_type(std::string_view text, NpyHeader& header) {
    using namespace std::string_view_literals;
    constexpr std::array known{"b1"sv, "i1"sv, "i2"sv, "i4"sv, "i8"sv, "u1"sv, "u2"sv,
                               "u4"sv, "u8"sv, "f2"sv, "f4"sv, "f8"sv, "c8"sv, "c16"sv};
    if (text.starts_with('[')) throw NotNumbers("records");
    const std::size_t end = text.find_first_of("'\"", 1);
    if (end == std::string_view::npos || end < 3) throw Damaged("its header names no type");
    const std::string_view name = text.substr(2, end - 2);
    if (std::ranges::count(known, name) == 0) throw NotNumbers(cat("values of the type ", excerpt(name)));
    header.big_endian = text[1] == '>';
    header.kind = name.front();
    header.element_bytes = std::stoul(std::string(name.substr(1)));
}

std::vector<std::size_t> read_shape(std::string_view text) {
    const std::size_t end = text.find(')');
    if (!text.starts_with('(') || end == std::string_view::npos) throw Damaged("its header states no shape");
    std::vector<std::size_t> shape;
    for (std::string_view rest = trimmed(text.substr(1, end - 1)); !rest.empty();) {
        const auto [next, error] = std::from_chars(rest.data(), rest.data() + rest.size(), shape.emplace_back());
        if (error != std::errc{} || shape.size() > 32) throw Damaged("its header states an impossible shape");
        // Python 2 ends a long integer with an L.
        rest.remove_prefix(std::min(rest.find_first_not_of("L, ", next - rest.data()), rest.size()));
    }
    return shape;
}

}  // namespace

NpyHeader parse_npy_header(std::string_view start) {
    if (start.size() < 12 || !start.starts_with(npy_magic)) throw Damaged("its header ends early");
    const std::size_t first = start[6] == 1 ? 10 : 12;
    std::size_t length = 0;
    for (std::size_t at = first; at-- > 8;) length = length << 8U | static_cast<std::uint8_t>(start[at]);
    if (first + length > start.size()) throw Damaged("its header ends early");
    const std::string_view text = start.substr(first, length);

    NpyHeader header;
    read_type(after_key(text, "descr"), header);
    header.column_major = after_key(text, "fortran_order").starts_with("True");
    header.shape = read_shape(after_key(text, "shape"));
    header.offset = first + length;
    header.bytes = header.element_bytes;
    for (const std::size_t side : header.shape)
        if (__builtin_mul_overflow(header.bytes, side, &header.bytes) || header.bytes > SIZE_MAX / 2)
            throw Damaged("its header states an impossible shape");
    return header;
}

}  // namespace ptycho::codec
