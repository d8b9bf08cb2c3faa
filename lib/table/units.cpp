#include "table/units.hpp"

#include <map>

#include "core/text.hpp"
#include "optics/geometry.hpp"

namespace ptycho {
namespace {

std::optional<double> look_up(const std::map<std::string, double>& units, std::string_view unit) {
    std::string name = lower_case(trimmed(unit));
    if (name.size() > 4 && name.ends_with('s')) name.pop_back();
    if (name.ends_with("meter")) name.replace(name.size() - 2, 2, "re");
    const auto found = units.find(name);
    return found == units.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::optional<double> metres_in(std::string_view unit) {
    // The micro sign and the Greek mu look alike, and so do the two signs for angstrom.
    static const std::map<std::string, double> units{{"m", 1},
                                                     {"metre", 1},
                                                     {"cm", 1e-2},
                                                     {"centimetre", 1e-2},
                                                     {"mm", 1e-3},
                                                     {"millimetre", 1e-3},
                                                     {"um", 1e-6},
                                                     {"\u00B5m", 1e-6},
                                                     {"\u03BCm", 1e-6},
                                                     {"micron", 1e-6},
                                                     {"micrometre", 1e-6},
                                                     {"nm", 1e-9},
                                                     {"nanometre", 1e-9},
                                                     {"angstrom", 1e-10},
                                                     {"a", 1e-10},
                                                     {"\u00C5", 1e-10},
                                                     {"\u212B", 1e-10},
                                                     {"pm", 1e-12}};
    return look_up(units, unit);
}

std::optional<double> electronvolts_in(std::string_view unit) {
    static const std::map<std::string, double> units{
        {"ev", 1},    {"electronvolt", 1},      {"kev", 1e3},
        {"mev", 1e6}, {"j", 1 / joules_per_ev}, {"joule", 1 / joules_per_ev},
        {"gev", 1e9}};
    return look_up(units, unit);
}

Label split_label(std::string_view text) {
    text = trimmed(text);
    const bool bracketed = text.ends_with(')') || text.ends_with(']');
    const auto at = text.find_last_of(bracketed ? "([" : "_ /");
    if (at != std::string_view::npos) {
        const auto unit = trimmed(text.substr(at + 1, text.size() - at - (bracketed ? 2 : 1)));
        // A bare "a" more likely numbers a motor than means angstrom.
        if (bracketed || (metres_in(unit) && lower_case(unit) != "a"))
            return {lower_case(trimmed(text.substr(0, at))), std::string(unit)};
    }
    return {lower_case(text), {}};
}

}  // namespace ptycho
