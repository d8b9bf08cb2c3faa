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
    /// The one turn that does what this and `next` do in order.
    [[nodiscard]] Orientation then(Orientation next) const {
        const Point moved = next.apply(apply({1, 1}));
        return {transpose != next.transpose, moved.row < 0, moved.column < 0};
    }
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
