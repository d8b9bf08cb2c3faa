#include "core/numbered_names.hpp"

#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <span>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ptycho {
namespace {

std::size_t leading_digits(std::string_view text) {
    return std::min(text.find_first_not_of("0123456789"), text.size());
}

/// Pads each number to the length of the longest file name.
std::string numeric_key(std::string_view name) {
    constexpr std::size_t width = 255;
    std::string key;
    for (std::string_view rest = name; !rest.empty();) {
        const std::size_t digits = leading_digits(rest);
        if (digits > 0) key.append(width - std::min(digits, width), '0');
        key += rest.substr(0, digits + 1);
        rest.remove_prefix(std::min(digits + 1, rest.size()));
    }
    return cat(key, '\0', name);
}

double take_number(std::string_view& rest) {
    const std::string digits(rest.substr(0, leading_digits(rest)));
    rest.remove_prefix(digits.size());
    return std::strtod(digits.c_str(), nullptr);
}

}  // namespace

void sort_by_numbers(std::vector<std::string>& names) {
    std::map<std::string, std::string> sorted;
    for (const std::string& name : names) sorted[numeric_key(name)] = name;
    names.clear();
    for (auto& [key, name] : sorted) names.push_back(std::move(name));
}

std::vector<std::string> files_matching(const std::filesystem::path& folder, const std::string& pattern) {
    std::string literal;
    for (const char c : folder.string()) {
        if (std::string_view("*?[\\").find(c) != std::string_view::npos) literal += '\\';
        literal += c;
    }
    glob_t found{};
    std::vector<std::string> names;
    if (glob((std::filesystem::path(literal) / pattern).c_str(), GLOB_MARK | GLOB_NOSORT, nullptr, &found) == 0)
        for (const std::string_view name : std::span(found.gl_pathv, found.gl_pathc))
            if (!name.ends_with('/')) names.emplace_back(name);
    globfree(&found);
    if (names.empty())
        throw InputError("no file matches ", (folder / pattern).string(), "; check the pattern and its folder");
    sort_by_numbers(names);
    return names;
}

std::optional<std::pair<double, double>> numbers_in(std::string_view earlier, std::string_view later) {
    while (!earlier.empty() && !later.empty()) {
        if (leading_digits(earlier) > 0 && leading_digits(later) > 0) {
            if (const std::pair numbers{take_number(earlier), take_number(later)}; numbers.first != numbers.second)
                return numbers;
        } else if (earlier.front() == later.front()) {
            earlier.remove_prefix(1);
            later.remove_prefix(1);
        } else {
            break;
        }
    }
    return std::nullopt;
}

}  // namespace ptycho
