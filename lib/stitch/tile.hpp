#pragma once

#include "core/stages.hpp"

namespace ptycho {

/// One solve's answer, and its place in the whole object.
struct Tile {
    Region region;
    Model model;
    Image<float> illumination;          ///< on the object's grid
    FrameList frames{};                 ///< in ascending order
    std::vector<Point> positions_px{};  ///< of those, in the whole object; empty unless they were refined
    double evidence = 1;                ///< how much its probe counts among the others
};

/// A rectangle of an object, without the rest of a tile.
struct Patch {
    Region region;
    Image<Complex> object;
    Image<float> illumination;
};

/// How far a tile's pixel is believed, given its share of the peak illumination. A tile's rim is poor, so this falls
/// steeply.
inline double trust(double light) { return light * light * light * light; }

/// Moves the tile's object by any number of pixels, and not its probe or its positions.
void shift_object(Tile& tile, Point by_px);

}  // namespace ptycho
