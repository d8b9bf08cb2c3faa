#include "partition/nearest.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"

namespace ptycho {
namespace {

constexpr std::uint32_t leaf_points = 12;

double squared_gap(const Bounds& a, const Bounds& b) {
    return Point{std::max({0.0, a.low.row - b.high.row, b.low.row - a.high.row}),
                 std::max({0.0, a.low.column - b.high.column, b.low.column - a.high.column})}
        .squared();
}

double quantile(std::vector<double> values, double share) {
    const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
    std::ranges::nth_element(values, at);
    return *at;
}

/// Nine in ten places among a raster's points are within 0.55 steps of one; among dense lines, 0.45.
double step_among(const std::vector<Point>& points, Random& random) {
    const NearestPoint nearest(points);
    std::vector<double> distances(256);
    for (double& distance : distances) {
        // A mixture of three points lies inside the scan, whatever its outline.
        Point place = points[random.below(points.size())];
        for (const double most : {1.0, 0.5})
            place = place + (points[random.below(points.size())] - place) * random.between(0, most);
        distance = std::sqrt(nearest.squared_distance(place));
    }
    return quantile(distances, 0.9) / 0.55;
}

}  // namespace

NearestPoint::NearestPoint(std::span<const Point> points) {
    if (points.empty()) return;
    entries_.reserve(points.size());
    for (const Point at : points) entries_.push_back({at, static_cast<std::uint32_t>(entries_.size())});
    cells_.push_back(cell_of(0, static_cast<std::uint32_t>(points.size())));
    split(0);
}

NearestPoint::Cell NearestPoint::cell_of(std::uint32_t first, std::uint32_t end) const {
    Cell cell{Bounds(entries_[first].at), first, end, entries_[first].number};
    for (const Entry& entry : entries(cell)) {
        cell.bounds.include(entry.at);
        cell.lowest = std::min(cell.lowest, entry.number);
    }
    return cell;
}

std::span<const NearestPoint::Entry> NearestPoint::entries(const Cell& cell) const {
    return std::span(entries_).subspan(cell.first, cell.end - cell.first);
}

void NearestPoint::split(std::size_t cell) {
    const Cell whole = cells_[cell];
    if (whole.end - whole.first <= leaf_points) return;
    const Point extent = whole.bounds.extent();
    const auto axis = extent.row >= extent.column ? &Point::row : &Point::column;
    const std::uint32_t middle = whole.first + (whole.end - whole.first) / 2;
    std::nth_element(entries_.begin() + whole.first, entries_.begin() + middle, entries_.begin() + whole.end,
                     [axis](const Entry& a, const Entry& b) {
                         return a.at.*axis != b.at.*axis ? a.at.*axis < b.at.*axis : a.number < b.number;
                     });
    const std::size_t halves = cells_.size();
    cells_[cell].halves = static_cast<std::uint32_t>(halves);
    cells_.push_back(cell_of(whole.first, middle));
    cells_.push_back(cell_of(middle, whole.end));
    split(halves);
    split(halves + 1);
}

void NearestPoint::search(const Cell& cell, Point from, std::span<Candidate> best) const {
    if (cell.halves == 0) {
        for (const Entry& entry : entries(cell)) {
            const Candidate candidate{(entry.at - from).squared(), entry.number};
            if (candidate >= best.back()) continue;
            best.back() = candidate;
            for (std::size_t k = best.size() - 1; k > 0 && best[k] < best[k - 1]; --k) std::swap(best[k], best[k - 1]);
        }
        return;
    }
    const auto hope = [&](const Cell* half) { return Candidate{half->bounds.squared_distance(from), half->lowest}; };
    const Cell* near = &cells_[cell.halves];
    const Cell* far = near + 1;
    Candidate near_hope = hope(near);
    Candidate far_hope = hope(far);
    if (far_hope < near_hope) {
        std::swap(near, far);
        std::swap(near_hope, far_hope);
    }
    if (near_hope < best.back()) search(*near, from, best);
    if (far_hope < best.back()) search(*far, from, best);
}

void NearestPoint::collect(const Cell& cell, const Bounds& bounds, double squared_reach, FrameList& found) const {
    if (squared_gap(cell.bounds, bounds) > squared_reach) return;
    if (cell.halves != 0) {
        collect(cells_[cell.halves], bounds, squared_reach, found);
        collect(cells_[cell.halves + 1], bounds, squared_reach, found);
        return;
    }
    for (const Entry& entry : entries(cell))
        if (bounds.squared_distance(entry.at) <= squared_reach) found.push_back(entry.number);
}

double NearestPoint::squared_distance(Point from, double most) const {
    Candidate best{most, 0};
    if (!cells_.empty()) search(cells_.front(), from, std::span(&best, 1));
    return best.first;
}

FrameList NearestPoint::nearest(Point from, std::size_t count) const {
    std::vector best(std::min(count, entries_.size()), Candidate{std::numeric_limits<double>::infinity(), 0});
    if (!best.empty()) search(cells_.front(), from, best);
    FrameList numbers;
    for (const Candidate& candidate : best) numbers.push_back(candidate.second);
    return numbers;
}

FrameList NearestPoint::around(const Bounds& bounds, double reach) const {
    FrameList found;
    if (!cells_.empty()) collect(cells_.front(), bounds, reach * reach, found);
    return found;
}

FrameList nearest_frames(std::span<const Point> positions, Point place, std::size_t count) {
    FrameList frames = first_frames(positions.size());
    if (count >= frames.size()) return frames;
    std::ranges::nth_element(frames, frames.begin() + static_cast<std::ptrdiff_t>(count), {},
                             [&](std::uint32_t j) { return std::pair((positions[j] - place).squared(), j); });
    frames.resize(count);
    std::ranges::sort(frames);
    return frames;
}

double scan_step(std::span<const Point> positions) {
    // Neighbourhoods are large enough to span a fly scan's lines, and small enough not to span separate regions.
    const std::size_t neighbours = std::clamp<std::size_t>(positions.size() / 4, 64, 2000);
    Random random(1);
    std::vector<double> steps(15);
    for (double& step : steps) {
        std::vector<Point> points;
        for (const auto j : nearest_frames(positions, positions[random.below(positions.size())], neighbours))
            points.push_back(positions[j]);
        step = step_among(points, random);
    }
    return quantile(steps, 0.5);
}

}  // namespace ptycho
