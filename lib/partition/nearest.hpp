#pragma once

#include <span>
#include <vector>

#include "core/array.hpp"

namespace ptycho {

/// A k-d tree that tells how far any place is from a fixed set of points.
class NearestPoint {
public:
    explicit NearestPoint(std::vector<Point> points);
    [[nodiscard]] double squared_distance(Point from) const;

private:
    std::vector<Point> points_;  ///< each range's middle point splits it, by row and by column in turn
};

}  // namespace ptycho
