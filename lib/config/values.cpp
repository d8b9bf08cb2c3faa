#include "config/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "config/job_text.hpp"
#include "core/text.hpp"

namespace ptycho::values {

void need(bool holds) {
    if (!holds) throw Unsuitable{};
}

bool flag(const Json& value) {
    need(value.is_boolean());
    return value.get<bool>();
}

double number(const Json& value, double least, double most) {
    const Json unquoted = value.is_string() ? parse_value(value.get<std::string>()).value_or(value) : value;
    need(unquoted.is_number());
    const auto found = unquoted.get<double>();
    need(found >= least && found <= most);
    return found;
}

int whole(const Json& value, int least, int most) {
    const double found = number(value, least, most);
    need(found == std::floor(found));
    return static_cast<int>(found);
}

std::string text(const Json& value) {
    need(value.is_string());
    auto found = value.get<std::string>();
    need(!found.empty() && found.find('\0') == std::string::npos);
    return found;
}

bool is_word(const Json& value, const char* word) {
    return value.is_string() && lower_case(trimmed(value.get_ref<const std::string&>())) == word;
}

std::string choice(const Json& value, std::initializer_list<const char*> options) {
    const auto* const found = std::ranges::find_if(options, [&](const char* option) { return is_word(value, option); });
    need(found != options.end());
    return *found;
}

Point pair(const Json& value, double least, double most) {
    const auto both = one_or_more(value, number, least, most);
    need(!value.is_array() || both.size() == 2);
    return {both.front(), both.back()};
}

std::size_t bytes(const Json& value) {
    constexpr double most = 1e18;
    if (value.is_number()) return static_cast<std::size_t>(number(value, 1, most));
    static const std::map<std::string, double> units{
        {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},   {"gb", 1e9},   {"tb", 1e12},  {"kib", 0x1p10},
        {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}};
    const std::string typed(trimmed(text(value)));
    double amount = 0;
    const auto [rest, status] = std::from_chars(typed.data(), typed.data() + typed.size(), amount);
    const auto unit = units.find(lower_case(trimmed(rest)));
    need(status == std::errc{} && unit != units.end());
    return static_cast<std::size_t>(number(amount * unit->second, 1, most));
}

std::vector<Step> steps(const Json& value) {
    auto all = one_or_more(value, [](const Json& step) {
        need(step.is_object() && step.size() == 2 && step.contains("algorithm") && step.contains("iterations"));
        static const std::map<std::string, Algorithm> named{
            {"dm", Algorithm::dm}, {"raar", Algorithm::raar}, {"ap", Algorithm::ap}, {"ml", Algorithm::ml}};
        return Step{named.at(choice(step["algorithm"], {"dm", "raar", "ap", "ml"})),
                    whole(step["iterations"], 0, 1'000'000)};
    });
    need(all.size() <= 1000 && std::ranges::any_of(all, &Step::iterations));
    return all;
}

}  // namespace ptycho::values
