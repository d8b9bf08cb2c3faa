#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ptycho {

/// The metres in a unit of length such as "mm", "µm", "microns" or "angstrom".
std::optional<double> metres_in(std::string_view unit);
/// The electronvolts in "eV", "keV", "J" and so on.
std::optional<double> electronvolts_in(std::string_view unit);

/// A column's or dataset's name, split as in "X (um)", "x [um]", "x/um" or "x_um".
struct Label {
    std::string name;  ///< in lower case
    std::string unit;  ///< empty if there is none; in brackets it need not be a known one
};

Label split_label(std::string_view text);

}  // namespace ptycho
