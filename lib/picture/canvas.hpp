#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/array.hpp"

namespace ptycho {

struct Colour {
    std::uint8_t red = 0;
    std::uint8_t green = 0;
    std::uint8_t blue = 0;

    bool operator==(const Colour&) const = default;
};

using Canvas = Image<Colour>;

inline constexpr Colour white{255, 255, 255};
inline constexpr Colour black{0, 0, 0};

/// `level` is clamped to 0 to 1.
Colour grey(double level);
/// A point on the colour wheel.
Colour hue(double turns, double brightness);

/// These clip at the canvas's edges.
void fill(Canvas& canvas, Region region, Colour colour);
void draw_text(Canvas& canvas, int row, int column, std::string_view text, Colour colour);
void draw_line(Canvas& canvas, Point from, Point to, Colour colour, int width = 1);
inline constexpr Shape letter{18, 12};

/// Averages where it shrinks, and repeats pixels where it enlarges. The region must lie within the canvas.
void draw_resampled(Canvas& canvas, Region region, const Canvas& image);

}  // namespace ptycho
