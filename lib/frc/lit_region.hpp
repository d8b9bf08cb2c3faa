#pragma once

#include <cstdint>

#include "core/array.hpp"

namespace ptycho::frc {

using Mask = Image<std::uint8_t>;

/// 1 where the light is at least a third of the typical level. It is first averaged over `reach` pixels each way, so
/// that the dimmer places between neighbouring positions make no holes.
Mask well_lit(const Image<float>& illumination, Shape reach);

/// The largest rectangle of `a` that is set in both masks, where pixel [0, 0] of `b` lies on [row, column] of `a`.
Region common_rectangle(const Mask& a, const Mask& b, int row, int column);

}  // namespace ptycho::frc
