#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/archive.hpp"
#include "model/layout.hpp"
#include "model/tile.hpp"
#include "picture/canvas.hpp"

namespace ptycho {

/// As much of a tile as a picture of the whole scan can show.
struct Thumbnail {
    Region bins;                ///< within the grid over the scanned region
    Image<Complex> object;      ///< on those bins
    Image<float> illumination;  ///< likewise; 0 where the tile has nothing finite to show
    Probe probe;
};

inline void transfer(Archive& archive, Thumbnail& one) {
    archive("bins", one.bins)("object", one.object)("illumination", one.illumination)("probe", one.probe);
}

/// `corners_px` bounds the windows' corners of the whole scan. Reads at most four of the tile's pixels per bin.
Thumbnail thumbnail_of(const Tile& tile, const Bounds& corners_px);

/// The picture of a run whose subsets are not yet stitched.
class Preview {
public:
    Preview(const Bounds& corners_px, Point pixel_m) : corners_px_(corners_px), pixel_m_(pixel_m) {}

    /// Replaces the subset's earlier thumbnail, and the probe.
    void put(std::uint32_t subset, Thumbnail thumbnail);
    /// The result's panels under the heading "in progress" and the note. Each bin shows the subset that lit it best.
    [[nodiscard]] Canvas draw(const std::string& note) const;

private:
    Bounds corners_px_;
    Point pixel_m_;
    std::map<std::uint32_t, Thumbnail> thumbnails_;  ///< without their probes
    Probe probe_;
};

}  // namespace ptycho
