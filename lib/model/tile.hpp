#pragma once

#include "model/beam.hpp"
#include "model/slices.hpp"
#include "model/stages.hpp"

namespace ptycho {

/// One subset's object and probe, and their place in the whole object.
struct Tile {
    Region region;
    Estimate estimate;
    Image<float> illumination;          ///< on the object's grid
    FrameList frames{};                 ///< in ascending order
    std::vector<Point> positions_px{};  ///< of those, in the whole object; empty unless they were refined
    double evidence = 1;                ///< how much its probe counts among the others
    Beam beam{};
    Downstream downstream{};
};

inline void transfer(Archive& archive, Tile& tile) {
    archive("region", tile.region)("object", tile.estimate.object)("probe", tile.estimate.probe);
    archive("illumination", tile.illumination)("frames", tile.frames)("positions_px", tile.positions_px);
    archive("evidence", tile.evidence)("beam", tile.beam)("downstream", tile.downstream);
}

/// A rectangle of an object, without the rest of a tile.
struct Patch {
    Region region;
    Image<Complex> object;
    Image<float> illumination;
    Downstream downstream{};
};

/// How far a tile's pixel is believed, given its share of the peak illumination. A tile's rim is poor, so this falls
/// steeply.
inline double trust(double light) { return light * light * light * light; }

/// What is left between two subsets where both are well lit.
struct Overlap {
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    double disagreement = 0;  ///< the RMS difference of the objects, over their RMS
    double positions_px = 0;  ///< the RMS distance between the refined positions of the frames that they share
};

}  // namespace ptycho
