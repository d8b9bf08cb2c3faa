#include "partition/scan_step.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "model/layout.hpp"
#include "partition/nearest.hpp"

namespace ptycho {
namespace {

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
