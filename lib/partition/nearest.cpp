#include "partition/nearest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ptycho {
namespace {

void build(std::span<Point> points, bool by_row) {
    if (points.size() < 2) return;
    const std::size_t middle = points.size() / 2;
    std::ranges::nth_element(points, points.begin() + static_cast<std::ptrdiff_t>(middle), {},
                             by_row ? &Point::row : &Point::column);
    build(points.first(middle), !by_row);
    build(points.subspan(middle + 1), !by_row);
}

/// `gap` is the way from the query to the cell that holds these points, along each axis.
void search(std::span<const Point> points, bool by_row, Point from, Point gap, double& least) {
    if (points.empty() || gap.squared() >= least) return;
    const std::size_t middle = points.size() / 2;
    const Point offset = from - points[middle];
    least = std::min(least, offset.squared());
    const double across = by_row ? offset.row : offset.column;
    const auto low = points.first(middle);
    const auto high = points.subspan(middle + 1);
    search(across < 0 ? low : high, !by_row, from, gap, least);
    (by_row ? gap.row : gap.column) = across;
    search(across < 0 ? high : low, !by_row, from, gap, least);
}

}  // namespace

NearestPoint::NearestPoint(std::vector<Point> points) : points_(std::move(points)) { build(points_, true); }

double NearestPoint::squared_distance(Point from) const {
    double least = std::numeric_limits<double>::infinity();
    search(points_, true, from, {}, least);
    return least;
}

}  // namespace ptycho
