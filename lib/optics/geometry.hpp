#pragma once

#include "core/array.hpp"

namespace ptycho {

inline constexpr double joules_per_ev = 1.602176634e-19;
/// Planck's constant times the speed of light: a photon's energy times its wavelength.
inline constexpr double hc_ev_m = 1.239841984e-6;

/// The far-field object pixel of a frame with the given pixels.
inline Point object_pixel_m(double wavelength_m, double distance_m, Shape frame, Point detector_pixel_m) {
    return {wavelength_m * distance_m / (frame.rows * detector_pixel_m.row),
            wavelength_m * distance_m / (frame.columns * detector_pixel_m.column)};
}

inline Point in_pixels(double area_m2, Point pixel_m) {
    return {area_m2 / (pixel_m.row * pixel_m.row), area_m2 / (pixel_m.column * pixel_m.column)};
}

}  // namespace ptycho
