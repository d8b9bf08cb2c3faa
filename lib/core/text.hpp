#pragma once

#include <cstddef>
#include <ostream>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "core/array.hpp"

namespace ptycho {

inline std::ostream& operator<<(std::ostream& out, Shape shape) { return out << shape.rows << " x " << shape.columns; }

/// The parts as a stream prints them, one after another. No part is read as a format.
template <class... Parts>
std::string cat(const Parts&... parts) {
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
    std::ostringstream out;
    std::string_view before;
    for (const auto& item : items) {
        out << before << item;
        before = separator;
    }
    return out.str();
}

/// The first twenty, and an ellipsis for any others.
template <class Range>
std::string first_few(const Range& items) {
    constexpr std::size_t most = 20;
    return items.size() > most ? join(std::span(items).first(most)) + ", ..." : join(items);
}

std::string rounded(double value, int digits = 3);
std::string bytes_text(std::size_t bytes);
std::string length_text(double metres);
/// A height and a width, or one length if they read the same.
std::string size_text(Point size_m);
std::string duration_text(double seconds);
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
/// The text with control characters made visible, so that a file's content cannot start a line or steer a terminal.
std::string printable(std::string_view text);
/// The start of a user's text, for quoting in a message.
std::string excerpt(std::string_view text);

}  // namespace ptycho
