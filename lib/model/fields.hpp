#pragma once

#include <array>

#include "model/layout.hpp"

namespace ptycho {

/// The arrays of a solve. Each is a run of floats, in which a complex value is its real and then its imaginary part.
enum class Field {
    object,        ///< [row][column], complex
    last_object,   ///< the object at the last extrapolation
    probe,         ///< [mode][row][column], complex
    last_probe,    ///< the probe at the last extrapolation
    exit_waves,    ///< [frame][mode][row][column], complex
    illumination,  ///< sum_j |P_j|^2 on the object's grid, as of the last update of the exit waves
    shift_sums     ///< a ShiftFit per frame, from the last update that fitted them; empty without a margin
};

inline constexpr std::array all_fields{Field::object,     Field::last_object,  Field::probe,     Field::last_probe,
                                       Field::exit_waves, Field::illumination, Field::shift_sums};

struct FieldInfo {
    const char* name;
    std::size_t floats;
    bool saved;  ///< whether one iteration leaves it to the next
};

FieldInfo describe(Field field, const ProblemSize& size);
/// Of all fields together.
std::size_t field_bytes(const ProblemSize& size);

/// The floats that make up some values, such as complex ones.
template <class Values>
auto as_floats(Values&& values) {
    using Value = std::remove_reference_t<decltype(*values.data())>;
    using Float = std::conditional_t<std::is_const_v<Value>, const float, float>;
    return std::span(reinterpret_cast<Float*>(values.data()), values.size() * (sizeof(Value) / sizeof(Float)));
}

}  // namespace ptycho
