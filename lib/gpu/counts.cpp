#include "gpu/counts.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "contract.h"

namespace ptycho::gpu {
namespace {

/// The square of the root of a 16-bit count is off by less than 0.02.
int count_of(float amplitude) { return static_cast<int>(amplitude * amplitude + 0.25F); }

/// INVALID_SHORT or more if some amplitude is not the root of a smaller count. With no early exit, it vectorises.
int largest_count(std::span<const float> amplitudes) {
    int largest = 0;
    for (const float amplitude : amplitudes) {
        const float bounded = amplitude < 256 ? std::max(amplitude, 0.0F) : 256;
        const int count = count_of(bounded);
        const int needed = std::sqrt(static_cast<float>(count)) == bounded ? count : int{INVALID_SHORT};
        largest = std::max(largest, needed);
    }
    return largest;
}

template <class Stored>
Stored stored_as(float amplitude) {
    if constexpr (std::is_same_v<Stored, float>)
        return amplitude;
    else
        return static_cast<Stored>(amplitude < 0 ? -1 : count_of(amplitude));
}

template <class Stored>
PackedCounts packed_as(std::span<const float> amplitudes, Shape frame, int strip_columns) {
    PackedCounts packed{sizeof(Stored), std::vector<std::byte>(amplitudes.size() * sizeof(Stored))};
    std::byte* to = packed.bytes.data();
    std::vector<Stored> values(frame.size());
    const std::size_t run_bytes = strip_columns * sizeof(Stored);
    for (std::size_t first = 0; first < amplitudes.size(); first += frame.size()) {
        std::ranges::transform(amplitudes.subspan(first, frame.size()), values.begin(),
                               [](float amplitude) { return stored_as<Stored>(amplitude); });
        for (int strip = 0; strip < frame.columns; strip += strip_columns)
            for (int row = 0; row < frame.rows; ++row, to += run_bytes)
                std::memcpy(to, &values[row * frame.columns + strip], run_bytes);
    }
    return packed;
}

}  // namespace

PackedCounts pack_counts(std::span<const float> amplitudes, Shape frame, int strip_columns) {
    const int largest = largest_count(amplitudes);
    if (largest < INVALID_BYTE) return packed_as<std::uint8_t>(amplitudes, frame, strip_columns);
    if (largest < INVALID_SHORT) return packed_as<std::uint16_t>(amplitudes, frame, strip_columns);
    return packed_as<float>(amplitudes, frame, strip_columns);
}

}  // namespace ptycho::gpu
