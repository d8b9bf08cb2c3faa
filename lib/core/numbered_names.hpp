#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ptycho {

/// Whether the name has a shell's wildcards.
inline bool is_pattern(std::string_view name) { return name.find_first_of("*?[") != std::string_view::npos; }

/// So that scan9 comes before scan10.
void sort_by_numbers(std::vector<std::string>& names);

/// In numeric order. The folder is taken by the letter. Throws an InputError if there are none.
std::vector<std::string> files_matching(const std::filesystem::path& folder, const std::string& pattern);

/// The first number that differs between two names, in each. None if they differ in other ways before that.
std::optional<std::pair<double, double>> numbers_in(std::string_view earlier, std::string_view later);

}  // namespace ptycho
