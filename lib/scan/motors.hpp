#pragma once

#include <optional>

#include "scan/columns.hpp"
#include "scan/format.hpp"

namespace ptycho {

/// The scan's coordinates as a file has them.
struct Motors {
    Series x;
    Series y;
    std::optional<Series> trigger;
    std::string usual_unit;                          ///< the format's, for series that state none
    std::optional<Series> numbering = std::nullopt;  ///< what looks like frame numbers, where no trigger was named
};

/// From input.positions.file, or else from the scan. `frames` tells a table's rows from its columns.
/// Throws an Obstacle if there are none.
Motors read_motors(const ScanFile& scan, const Config::Positions& settings, std::size_t frames, Notes& notes);

}  // namespace ptycho
