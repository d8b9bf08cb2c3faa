#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace ptycho {

/// A transpose, then the flips.
struct Orientation {
    bool transpose = false;
    bool flip_rows = false;
    bool flip_columns = false;

    /// Where a pixel goes, given and returned as its offset from the beam.
    [[nodiscard]] Point apply(Point offset) const {
        if (transpose) std::swap(offset.row, offset.column);
        return {flip_rows ? -offset.row : offset.row, flip_columns ? -offset.column : offset.column};
    }
    [[nodiscard]] Orientation inverse() const { return transpose ? Orientation{true, flip_columns, flip_rows} : *this; }
    bool operator==(const Orientation&) const = default;
};

inline std::string describe(Orientation orientation) {
    std::vector<std::string> changes;
    if (orientation.transpose) changes.emplace_back("transposed");
    if (orientation.flip_rows) changes.emplace_back("rows flipped");
    if (orientation.flip_columns) changes.emplace_back("columns flipped");
    return changes.empty() ? "as stored" : join(changes);
}

}  // namespace ptycho
