#pragma once

#include <optional>
#include <string_view>
#include <vector>

/// The lines and cells of a text table.
namespace ptycho::table {

inline constexpr std::size_t most_columns = 10'000;
inline constexpr auto none = std::string_view::npos;

using Cells = std::vector<std::string_view>;

/// Splits a line at a separator, where ' ' stands for any run of blanks. Quotes protect separators and are removed,
/// as are blanks around cells, empty cells at the end and a comment after '#'. Stops one cell past most_columns.
void split(std::string_view line, char separator, Cells& cells);

/// The line without the marks that make it a comment, if it is one.
std::optional<std::string_view> comment_in(std::string_view line);

enum class Decimal { either, point, comma };

/// A cell's number. With a stated decimal mark, the other mark, a blank or an apostrophe may group thousands.
std::optional<double> number_in(std::string_view cell, Decimal decimal);

/// Whether the cell is a number under any of the decimal marks.
bool looks_numeric(std::string_view cell);

}  // namespace ptycho::table
