#include "stitch/stitch.hpp"

#include <algorithm>
#include <cmath>

#include "stitch/align.hpp"
#include "stitch/modes.hpp"

namespace ptycho {
namespace {

using Precise = std::complex<double>;

/// Calls visit(index in a, index in b) for each pixel that the regions share.
template <class Visit>
void for_each_shared(Region a, Region b, Visit&& visit) {
    for (int r = std::max(a.row, b.row); r < std::min(a.end_row(), b.end_row()); ++r)
        for (int c = std::max(a.column, b.column); c < std::min(a.end_column(), b.end_column()); ++c)
            visit(a.shape.index(r - a.row, c - a.column), b.shape.index(r - b.row, c - b.column));
}

/// How far a tile's pixel is believed, given its share of the peak illumination. A tile's rim is poor, so this falls
/// steeply.
double trust(double light) { return light * light * light * light; }

struct Link {
    std::size_t other;
    Precise overlap;  ///< has the phase that turns this tile to the other
};

std::vector<std::vector<Link>> link_tiles(const std::vector<Tile>& tiles, double peak) {
    std::vector<std::vector<Link>> links(tiles.size());
    for (std::size_t a = 0; a < tiles.size(); ++a) {
        for (std::size_t b = a + 1; b < tiles.size(); ++b) {
            Precise sum = 0;
            for_each_shared(tiles[a].region, tiles[b].region, [&](std::size_t i, std::size_t j) {
                const double light = std::min(tiles[a].illumination.values[i], tiles[b].illumination.values[j]);
                sum += trust(light / peak) *
                       Precise(std::conj(tiles[a].model.object.values[i]) * tiles[b].model.object.values[j]);
            });
            if (sum == 0.0) continue;
            links[a].push_back({b, sum});
            links[b].push_back({a, std::conj(sum)});
        }
    }
    return links;
}

/// The unit factors that make all overlaps agree best. Unlike the leading eigenvector of the overlaps, this also
/// serves tiles that fall into separate or weakly linked groups.
std::vector<Precise> common_phases(const std::vector<std::vector<Link>>& links) {
    std::vector<Precise> phases(links.size());
    const auto pull = [&](std::size_t tile) {
        Precise sum = 0;
        for (const Link& link : links[tile]) sum += link.overlap * phases[link.other];
        return sum;
    };
    const auto settle = [&](std::size_t tile) { phases[tile] = std::polar(1.0, std::arg(pull(tile))); };
    // Tiles join one at a time, always the one most firmly linked to those that have joined.
    std::vector<std::size_t> waiting(links.size());
    for (std::size_t tile = 0; tile < waiting.size(); ++tile) waiting[tile] = tile;
    while (!waiting.empty()) {
        const auto next =
            std::ranges::max_element(waiting, {}, [&](std::size_t tile) { return std::norm(pull(tile)); });
        settle(*next);
        waiting.erase(next);
    }
    for (std::size_t sweep = 0; sweep < 100 + links.size(); ++sweep)
        for (std::size_t tile = 0; tile < links.size(); ++tile) settle(tile);
    return phases;
}

Tile blend(std::vector<Tile> tiles, Shape shape) {
    Tile whole{{0, 0, shape}, {Image<Complex>(shape), align_by_probes(tiles)}, Image<float>(shape)};
    double peak = 0;
    for (const Tile& tile : tiles) peak = std::max<double>(peak, std::ranges::max(tile.illumination.values));
    const auto phases = common_phases(link_tiles(tiles, peak));

    Image<float> weights(shape);
    for (std::size_t k = 0; k < tiles.size(); ++k) {
        const Tile tile = std::move(tiles[k]);
        for_each_shared(whole.region, tile.region, [&](std::size_t i, std::size_t j) {
            const float light = tile.illumination.values[j];
            const auto weight = static_cast<float>(trust(light / peak + 1e-7));
            whole.model.object.values[i] += weight * Complex(phases[k]) * tile.model.object.values[j];
            weights.values[i] += weight;
            // Tiles share frames, so their light does not add up.
            whole.illumination.values[i] = std::max(whole.illumination.values[i], light);
        });
    }
    for (std::size_t i = 0; i < shape.size(); ++i)
        if (weights.values[i] > 0) whole.model.object.values[i] /= weights.values[i];
    return whole;
}

void normalise(Tile& tile) {
    auto& object = tile.model.object.values;
    auto& illumination = tile.illumination.values;
    Precise sum = 0;
    double squares = 0;
    double total = 0;
    for (std::size_t i = 0; i < object.size(); ++i) {
        const double light = illumination[i];
        sum += light * Precise(object[i]);
        squares += light * std::norm(object[i]);
        total += light;
    }
    const Complex level(std::polar(std::sqrt(squares / total), std::arg(sum)));
    for (std::size_t i = 0; i < object.size(); ++i) {
        object[i] = illumination[i] > 0 ? object[i] / level : 1;
        illumination[i] *= std::norm(level);
    }
    scale(tile.model.probe, level);
    orthogonalise(tile.model.probe);
}

}  // namespace

Tile stitch(std::vector<Tile> tiles, Shape whole) {
    const bool complete = tiles.size() == 1 && tiles.front().region == Region{0, 0, whole};
    Tile result = complete ? std::move(tiles.front()) : blend(std::move(tiles), whole);
    normalise(result);
    return result;
}

}  // namespace ptycho
