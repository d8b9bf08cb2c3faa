#include "stitch/stitch.hpp"

#include <utility>

#include "stitch/align.hpp"

namespace ptycho {

Stitched stitch(TileStore tiles, const Probe& common) {
    for (std::size_t k = 0; k < tiles.size(); ++k)
        if (tiles.probe(k) != common) tiles.change(k, [&](Tile& tile) { align(tile, common); });
    std::vector<Overlap> overlaps = reconcile(tiles);
    return {Mosaic(std::move(tiles), common), std::move(overlaps)};
}

}  // namespace ptycho
