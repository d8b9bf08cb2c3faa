#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "core/array.hpp"
#include "model/layout.hpp"

namespace ptycho {

/// A k-d tree over a fixed set of points, which are numbered from 0. Lines and repeated points do not slow it.
class NearestPoint {
public:
    explicit NearestPoint(std::span<const Point> points);

    /// From the nearest point, or `most` if that is less.
    [[nodiscard]] double squared_distance(Point from, double most = std::numeric_limits<double>::infinity()) const;
    /// The `count` nearest points, nearest first. Of equally near ones, the lower number comes first.
    [[nodiscard]] FrameList nearest(Point from, std::size_t count) const;
    /// The points within `reach` of a rectangle, in no order.
    [[nodiscard]] FrameList around(const Bounds& bounds, double reach) const;

private:
    struct Entry {
        Point at;
        std::uint32_t number;
    };
    struct Cell {
        Bounds bounds;
        std::uint32_t first, end;  ///< among the entries
        std::uint32_t lowest;      ///< of their numbers
        std::uint32_t halves = 0;  ///< the first of two cells in a row; 0 in a leaf
    };
    /// A squared distance and a number.
    using Candidate = std::pair<double, std::uint32_t>;

    [[nodiscard]] Cell cell_of(std::uint32_t first, std::uint32_t end) const;
    [[nodiscard]] std::span<const Entry> entries(const Cell& cell) const;
    void split(std::size_t cell);
    /// Improves `best`, which is in ascending order.
    void search(const Cell& cell, Point from, std::span<Candidate> best) const;
    void collect(const Cell& cell, const Bounds& bounds, double squared_reach, FrameList& found) const;

    std::vector<Entry> entries_;
    std::vector<Cell> cells_;
};

/// The scan's step, in the positions' unit, from the size of the holes between them. A raster gives its pitch, and a
/// fly scan about the distance between its lines, however close the frames on a line are.
double scan_step(std::span<const Point> positions);

/// The `count` positions nearest to a place, in ascending order of their numbers.
FrameList nearest_frames(std::span<const Point> positions, Point place, std::size_t count);

}  // namespace ptycho
