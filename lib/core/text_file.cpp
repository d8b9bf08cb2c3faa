#include "core/text_file.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "core/error.hpp"

namespace ptycho {
namespace {

void append_utf8(std::string& text, unsigned code) {
    constexpr std::array leads{0x00U, 0xC0U, 0xE0U, 0xF0U};
    unsigned following = 0;
    for (const unsigned limit : {0x80U, 0x800U, 0x10000U}) following += code >= limit ? 1 : 0;
    text += static_cast<char>(leads.at(following) | code >> (6 * following));
    while (following-- > 0) text += static_cast<char>(0x80U | (code >> (6 * following) & 0x3FU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit = [&](std::size_t at) {
        const unsigned first = static_cast<unsigned char>(bytes[at]);
        const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
        return big_endian ? first << 8U | second : second << 8U | first;
    };
    std::string text;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        unsigned code = unit(at);
        if (code >> 10U == 0x36 && at + 3 < bytes.size()) {  // the first of a surrogate pair
            at += 2;
            code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
        }
        append_utf8(text, code);
    }
    return text;
}

bool is_utf8(std::string_view bytes) {
    int owed = 0;
    for (const char c : bytes) {
        const unsigned byte = static_cast<unsigned char>(c);
        if ((byte >> 6U == 2) != (owed > 0)) return false;
        if (owed > 0) {
            --owed;
            continue;
        }
        for (const unsigned lead : {0xC0U, 0xE0U, 0xF0U}) owed += byte >= lead ? 1 : 0;
    }
    return owed == 0;
}

std::string as_utf8(std::string bytes) {
    if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes, false);
    if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes, true);
    // Without a mark, UTF-16 shows by the zero half of its first two characters.
    if (bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) && (bytes[0] == 0 ? bytes[2] : bytes[3]) == 0)
        return from_utf16(bytes, bytes[0] == 0);
    if (is_utf8(bytes)) return bytes;
    std::string text;
    for (const char c : bytes) append_utf8(text, static_cast<unsigned char>(c));
    return text;
}

}  // namespace

void require_readable(const std::filesystem::path& path) {
    if (access(path.c_str(), R_OK) != 0)
        throw InputError(path.string(), ": ", std::generic_category().message(errno),
                         "; check the path, and that every node can read it");
    if (std::filesystem::is_directory(path)) throw InputError(path.string(), " is a folder; name the file in it");
}

std::string plain_text(std::string bytes) {
    std::string text = as_utf8(std::move(bytes));
    std::size_t length = 0;
    for (std::size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < text.size(); ++at) {
        if (text[at] == '\r' && text[at + 1] == '\n') continue;
        text[length++] = text[at] == '\r' ? '\n' : text[at];
    }
    text.resize(length);
    return text;
}

std::string read_text_file(const std::filesystem::path& path, std::size_t most_bytes) {
    require_readable(path);
    const auto too_large = [&] {
        return InputError(path.string(), " is larger than the limit of ", bytes_text(most_bytes),
                          " for such a file; check that it is the right one");
    };
    if (std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > most_bytes) throw too_large();
    std::ifstream in(path, std::ios::binary);
    std::string bytes;
    for (std::array<char, 1U << 16U> block{}; in.read(block.data(), block.size()) || in.gcount() > 0;) {
        bytes.append(block.data(), in.gcount());
        if (bytes.size() > most_bytes) throw too_large();
    }
    if (in.bad()) throw InputError(path.string(), " could not be read to its end; check the file system");
    std::string text = plain_text(std::move(bytes));
    if (text.find('\0') != std::string::npos)
        throw InputError(path.string(), " is not a text file; save it as plain text, or name a scan with --input");
    return text;
}

}  // namespace ptycho
