#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptycho {

/// The scans that files and patterns name, and then those in the lists: absolute, each once, and without what this
/// program has written. A pattern's files are in natural order. A scan that is named need not exist. Throws an
/// InputError if there is none, or a pattern matches nothing.
std::vector<std::filesystem::path> list_scans(const std::vector<std::string>& names,
                                              const std::vector<std::string>& lists);

}  // namespace ptycho
