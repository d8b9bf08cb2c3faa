#pragma once

#include <span>
#include <vector>

#include "core/array.hpp"
#include "core/plane.hpp"

namespace ptycho {

/// The phase without its jumps of 2 pi, from the smoothest steps to the roughest, and through pixels with no light
/// last. `first_row`, if given, is already unwrapped, so that a large object can go band by band.
Image<float> unwrapped_phase(const Image<Complex>& object, const Image<float>& light,
                             std::span<const float> first_row = {});

/// What a pixel needs to count as well lit, from the sums of the light and of its squares.
inline float least_light(double sum, double squares) { return static_cast<float>(0.15 * squares / (sum + 1e-300)); }

struct PhaseSample {
    Point at;
    double phase = 0;  ///< unwrapped
    double amplitude = 0;
};

/// What the object is where there is no sample.
struct EmptySpace {
    Plane phase;
    double amplitude = 1;
    double share = 0;  ///< of the samples that lie in it
};

/// For samples that are all of empty space.
EmptySpace fit_empty_space(std::span<const PhaseSample> samples);

/// The ramp on which most samples lie, at the level that absorbs least or, where they absorb alike, is the highest.
EmptySpace find_empty_space(std::span<const PhaseSample> samples);

}  // namespace ptycho
