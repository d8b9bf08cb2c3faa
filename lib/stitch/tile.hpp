#pragma once

#include "core/stages.hpp"

namespace ptycho {

/// One solve's answer, and its place in the whole object.
struct Tile {
    Region region;
    Model model;
    Image<float> illumination;  ///< on the object's grid
};

}  // namespace ptycho
