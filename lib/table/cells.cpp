#include "table/cells.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "core/text.hpp"

namespace ptycho::table {
namespace {

constexpr std::string_view hard_space = "\u00A0";

std::string_view bare(std::string_view cell) {
    for (std::size_t before = none; cell.size() != before;) {
        before = cell.size();
        cell = trimmed(cell);
        if (cell.starts_with(hard_space)) cell.remove_prefix(hard_space.size());
        if (cell.ends_with(hard_space)) cell.remove_suffix(hard_space.size());
    }
    const bool quoted =
        cell.size() >= 2 && cell.front() == cell.back() && (cell.front() == '"' || cell.front() == '\'');
    return quoted ? trimmed(cell.substr(1, cell.size() - 2)) : cell;
}

bool is_blank(char c) { return c == ' ' || c == '\t'; }

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Where the cell that starts the text ends: at a separator, a comment or the end.
std::size_t end_of_cell(std::string_view text, char separator) {
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (c == '"') quoted = !quoted;
        if (quoted) continue;
        if (separator == ' ' ? is_blank(c) : c == separator) return at;
        if (c == '#' && at > 1 && is_blank(text[at - 1]) && is_digit(text[at - 2])) return at;
    }
    return text.size();
}

void replace_all(std::string& text, std::string_view from, char to) {
    for (auto at = text.find(from); at != none; at = text.find(from, at + 1)) text.replace(at, from.size(), 1, to);
}

/// Removes each mark that has a digit before it and exactly three after it.
void ungroup(std::string& text, char decimal) {
    for (std::size_t at = 1; at + 3 < text.size() && text[at] != decimal; ++at)
        if (std::string_view(".,' ").find(text[at]) != none && is_digit(text[at - 1]) &&
            std::all_of(&text[at + 1], &text[at + 4], is_digit) && !is_digit(text[at + 4]))
            text.erase(at, 1);
}

std::optional<double> plain_number(std::string_view text) {
    double value = 0;
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
    return status == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

void split(std::string_view line, char separator, Cells& cells) {
    cells.clear();
    while (cells.size() <= most_columns) {
        if (separator == ' ') line = trimmed(line);
        if (separator == ' ' && line.starts_with('#')) break;
        const std::size_t end = end_of_cell(line, separator);
        cells.push_back(bare(line.substr(0, end)));
        if (end == line.size() || line[end] == '#') break;
        line.remove_prefix(end + 1);
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

std::optional<std::string_view> comment_in(std::string_view line) {
    line = trimmed(line);
    if (line.starts_with("#L ")) return line.substr(3);  // SPEC's line of names
    for (const char* failed_formula : {"#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!"})
        if (line.starts_with(failed_formula)) return std::nullopt;
    if (line.empty() || (std::string_view("#%!").find(line.front()) == none && !line.starts_with("//")))
        return std::nullopt;
    return line.substr(std::min(line.find_first_not_of("#%!/"), line.size()));
}

std::optional<double> number_in(std::string_view cell, Decimal decimal) {
    if (cell.size() > 400) return std::nullopt;
    if (const auto value = decimal != Decimal::comma ? plain_number(cell) : std::nullopt) return value;
    std::string text(cell);
    if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.erase(0, 1);
    replace_all(text, "\u2212", '-');
    for (const std::string_view space : {hard_space, std::string_view("\u202F")}) replace_all(text, space, ' ');
    for (const char fortran : {'D', 'd'}) std::ranges::replace(text, fortran, 'e');
    if (decimal != Decimal::either) ungroup(text, decimal == Decimal::point ? '.' : ',');
    if (decimal == Decimal::comma && text.find('.') != none) return std::nullopt;
    if (decimal != Decimal::point && !text.ends_with(',') && !text.starts_with(','))
        std::ranges::replace(text, ',', '.');
    return plain_number(text);
}

bool looks_numeric(std::string_view cell) { return number_in(cell, Decimal::point) || number_in(cell, Decimal::comma); }

}  // namespace ptycho::table
