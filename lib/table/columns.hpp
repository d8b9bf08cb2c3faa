#pragma once

#include <span>
#include <string>
#include <vector>

namespace ptycho::table {

/// The names that a typed one may mean: those equal to it or, failing that, equal but for letter case, punctuation
/// and a unit.
std::vector<std::size_t> names_matching(std::span<const std::string> names, const std::string& typed);

/// The names that may be of an axis, 'x' or 'y': that letter alone or, failing that, as in "pos_x", "X position" or
/// "samx".
std::vector<std::size_t> names_of_axis(std::span<const std::string> names, char axis);

/// The names like "frame" or "trigger number".
std::vector<std::size_t> names_of_frame_numbers(std::span<const std::string> names);

}  // namespace ptycho::table
