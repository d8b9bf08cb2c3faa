#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace ptycho {

using Units = std::map<double, std::set<std::string>>;  ///< the names of each factor
/// A unit's factor, whatever its case, and in the plural too.
std::optional<double> look_up_unit(const Units& units, std::string_view unit);
/// The metres in a unit of length such as "mm", "µm", "microns" or "angstrom".
std::optional<double> metres_in(std::string_view unit);

/// A column's or dataset's name, split as in "X (um)", "x [um]", "x/um" or "x_um".
struct Label {
    std::string name;  ///< in lower case
    std::string unit;  ///< empty if there is none; in brackets it need not be a known one
};

Label split_label(std::string_view text);

}  // namespace ptycho
