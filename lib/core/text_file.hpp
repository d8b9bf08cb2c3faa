#pragma once

#include <filesystem>
#include <string>

namespace ptycho {

/// Throws an InputError that says why, unless the path is a file that this process can read. Every input
/// passes through here, and so comes to be in FilesRead.
void require_readable(const std::filesystem::path& path);

bool is_utf8(std::string_view bytes);

/// Text as editors save it, as UTF-8 with no byte-order mark and with LF line ends. UTF-16 and Latin-1 are converted.
std::string plain_text(std::string bytes);

/// A file's plain_text. Throws an InputError if it is unreadable, too large or not text.
std::string read_text_file(const std::filesystem::path& path, std::size_t most_bytes);

}  // namespace ptycho
