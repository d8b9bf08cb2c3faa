#include "stitch/network.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <queue>

namespace ptycho {
namespace {

/// Angles that agree exactly with the firmest pairings that connect the tiles: Prim's spanning trees.
std::vector<double> along_firmest(std::size_t count, const std::vector<Pairing>& pairings) {
    std::vector<std::vector<Pairing>> from(count);
    for (const Pairing& pair : pairings) {
        from[pair.a].push_back(pair);
        from[pair.b].push_back({pair.b, pair.a, pair.weight, -pair.difference});
    }
    const auto weaker = [](const Pairing& x, const Pairing& y) { return x.weight < y.weight; };
    std::priority_queue<Pairing, std::vector<Pairing>, decltype(weaker)> offers(weaker);
    std::vector<double> angles(count);
    std::vector<bool> joined(count);
    for (std::size_t first = 0; first < count; ++first) {
        for (offers.push({first, first, 0, 0}); !offers.empty();) {
            const Pairing offer = offers.top();
            offers.pop();
            if (joined[offer.b]) continue;
            joined[offer.b] = true;
            angles[offer.b] = angles[offer.a] - offer.difference;
            for (const Pairing& next : from[offer.b]) offers.push(next);
        }
    }
    return angles;
}

}  // namespace

// Conjugate gradients, preconditioned by the diagonal.
std::vector<double> solve_differences(std::size_t count, const std::vector<Pairing>& pairings, double anchor) {
    std::vector<double> weights(count);
    std::vector<double> rest(count);
    for (const auto& [a, b, weight, difference] : pairings) {
        weights[a] += weight;
        weights[b] += weight;
        rest[a] += weight * difference;
        rest[b] -= weight * difference;
    }
    const auto dot = [](const auto& x, const auto& y) {
        return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
    };
    std::vector<double> values(count);
    std::vector<double> direction(count);
    std::vector<double> image(count);
    double first_size = 0;
    double last_size = 1;
    for (std::size_t round = 0; round < 2 * count + 20; ++round) {
        for (std::size_t k = 0; k < count; ++k) image[k] = weights[k] > 0 ? rest[k] / weights[k] : 0;
        const double size = dot(rest, image);
        if (round == 0) first_size = size;
        if (size <= 1e-20 * first_size) break;
        for (std::size_t k = 0; k < count; ++k) {
            direction[k] = image[k] + size / last_size * direction[k];
            image[k] = anchor * weights[k] * direction[k];
        }
        for (const Pairing& pair : pairings) {
            const double pull = pair.weight * (direction[pair.a] - direction[pair.b]);
            image[pair.a] += pull;
            image[pair.b] -= pull;
        }
        const double step = size / dot(direction, image);
        for (std::size_t k = 0; k < count; ++k) {
            values[k] += step * direction[k];
            rest[k] -= step * image[k];
        }
        last_size = size;
    }
    return values;
}

std::vector<double> solve_angles(std::size_t count, std::vector<Pairing> pairings) {
    std::vector<double> angles = along_firmest(count, pairings);
    for (Pairing& pair : pairings)
        pair.difference = std::remainder(pair.difference - angles[pair.a] + angles[pair.b], 2 * std::numbers::pi);
    std::ranges::transform(angles, solve_differences(count, pairings, 1e-9), angles.begin(), std::plus{});
    return angles;
}

}  // namespace ptycho
