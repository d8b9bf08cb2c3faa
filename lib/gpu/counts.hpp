#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/array.hpp"

namespace ptycho::gpu {

/// Frames as the kernels read them: counts of 1 or 2 bytes, whose largest value marks a pixel that was not measured,
/// or else the amplitudes themselves.
struct PackedCounts {
    int count_bytes = sizeof(float);
    std::vector<std::byte> bytes;
};

/// Takes the smallest type from which a square root gives back every amplitude exactly. Each frame is cut into strips
/// of that many columns, and stored as [strip][row][column].
PackedCounts pack_counts(std::span<const float> amplitudes, Shape frame, int strip_columns);

}  // namespace ptycho::gpu
