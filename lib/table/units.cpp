#include "table/units.hpp"

#include "core/text.hpp"

namespace ptycho {

std::optional<double> look_up_unit(const Units& units, std::string_view unit) {
    std::string name = lower_case(trimmed(unit));
    if (name.size() > 4 && name.ends_with('s')) name.pop_back();
    if (name.ends_with("meter")) name.replace(name.size() - 2, 2, "re");
    for (const auto& [factor, names] : units)
        if (names.contains(name)) return factor;
    return std::nullopt;
}

std::optional<double> metres_in(std::string_view unit) {
    // The micro sign and the Greek mu look alike, and so do the two signs for angstrom.
    static const Units units{{1, {"m", "metre"}},
                             {1e-2, {"cm", "centimetre"}},
                             {1e-3, {"mm", "millimetre"}},
                             {1e-6, {"um", "\u00B5m", "\u03BCm", "micron", "micrometre"}},
                             {1e-9, {"nm", "nanometre"}},
                             {1e-10, {"angstrom", "a", "\u00C5", "\u212B"}},
                             {1e-12, {"pm"}}};
    return look_up_unit(units, unit);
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
