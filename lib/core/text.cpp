#include "core/text.hpp"

#include <array>
#include <cmath>
#include <iomanip>

namespace ptycho {

std::string rounded(double value, int digits) {
    if (std::abs(value) >= std::pow(10, digits) - 0.5 && std::abs(value) < 1e7) return cat(std::llround(value));
    return cat(std::setprecision(digits), value);
}

std::string bytes_text(std::size_t bytes) {
    constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB"};
    auto amount = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
    return cat(rounded(amount), ' ', units[unit]);
}

std::string length_text(double metres) {
    constexpr std::array units{"m", "mm", "um", "nm"};
    std::size_t unit = 0;
    for (; metres != 0 && std::abs(metres) < 0.99995 && unit + 1 < units.size(); ++unit) metres *= 1000;
    return cat(rounded(metres, 4), ' ', units[unit]);
}

std::string size_text(Point size_m) {
    const std::string height = length_text(size_m.row);
    const std::string width = length_text(size_m.column);
    return height == width ? height : cat(height, " x ", width);
}

std::string duration_text(double seconds) {
    const auto whole = std::llround(seconds);
    if (whole < 100) return cat(whole, " s");
    if (whole < 3600) return cat(whole / 60, " min ", whole % 60, " s");
    return cat(whole / 3600, " h ", whole % 3600 / 60, " min");
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower)
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    return lower;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string printable(std::string_view text) {
    std::string safe;
    for (const char c : text) {
        const int code = static_cast<unsigned char>(c);
        if (code < 0x20 || code == 0x7f)
            safe += cat("\\x", std::hex, std::setw(2), std::setfill('0'), code);
        else
            safe += c;
    }
    return safe;
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t most = 60;
    return printable(text.substr(0, most)) + (text.size() > most ? "..." : "");
}

}  // namespace ptycho
