#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "config/schema.hpp"

/// The kinds of value that keys take. Each function throws Unsuitable for anything else.
namespace ptycho::values {

void need(bool holds);
bool flag(const Json& value);
/// Also in quotes.
double number(const Json& value, double least, double most);
int whole(const Json& value, int least, int most);
/// Not empty.
std::string text(const Json& value);
/// One of the options, in any letter case.
std::string choice(const Json& value, std::initializer_list<const char*> options);
bool is_word(const Json& value, const char* word);
/// [row, column], or one number for both.
Point pair(const Json& value, double least, double most);
/// A number, or text such as "16GiB" or "500 MB".
std::size_t bytes(const Json& value);
std::vector<Step> steps(const Json& value);

template <class Read, class... Limits>
auto unless_auto(const Json& value, Read read, Limits... limits) -> std::optional<decltype(read(value, limits...))> {
    if (is_word(value, "auto")) return std::nullopt;
    return read(value, limits...);
}

/// A list, or one value that stands for a list of one.
template <class Read, class... Limits>
auto one_or_more(const Json& value, Read read, Limits... limits) {
    std::vector<decltype(read(value, limits...))> all;
    for (const Json& item : value.is_array() ? value : Json::array({value})) all.push_back(read(item, limits...));
    need(!all.empty());
    return all;
}

}  // namespace ptycho::values
