#pragma once

#include <array>

#include "model/layout.hpp"

namespace ptycho {

/// The arrays of a solve. Each is a run of floats, in which a complex value is its real and then its imaginary part.
enum class Field {
    object,           ///< [slice][row][column], complex
    last_object,      ///< the object at the last extrapolation
    probe,            ///< [mode][row][column], complex
    last_probe,       ///< the probe at the last extrapolation
    exit_waves,       ///< [frame][mode][row][column], complex
    illumination,     ///< sum_j |P_j|^2 on the object's grid
    shift_sums,       ///< a ShiftFit per frame; empty without a margin
    exposures,        ///< an Exposure per frame
    background,       ///< counts, in the order of a frame's amplitudes; empty unless the model has one
    shapes,           ///< [shape][row][column], complex
    shape_weights,    ///< [frame][shape], complex
    frame_sums,       ///< a FrameFit per frame
    background_sums,  ///< per pixel, over the frames with a say: (n - I) / (I + f), then 1 / (I + f)
    shape_sums,       ///< sum_j conj(weight_j) t_j for each shape, where t_j = unshift(conj(O_j) e_j) of the first mode
    weight_sums       ///< <shape, t_j> as [frame][shape], complex
};

inline constexpr std::array all_fields{
    Field::object,        Field::last_object, Field::probe,           Field::last_probe, Field::exit_waves,
    Field::illumination,  Field::shift_sums,  Field::exposures,       Field::background, Field::shapes,
    Field::shape_weights, Field::frame_sums,  Field::background_sums, Field::shape_sums, Field::weight_sums};

enum class FieldRole {
    saved,  ///< one iteration leaves it to the next
    given,  ///< the solver writes it, and the Stages only read it
    found   ///< by the last update of the exit waves, if that was asked to find it
};

struct FieldInfo {
    const char* name;
    std::size_t floats;
    FieldRole role;
};

FieldInfo describe(Field field, const ProblemSize& size);
/// Of all fields together.
std::size_t field_bytes(const ProblemSize& size);

/// The floats that make up some values, such as complex ones.
template <class Values>
auto as_floats(Values&& values) {
    using Value = std::remove_reference_t<decltype(*values.data())>;
    using Float = std::conditional_t<std::is_const_v<Value>, const float, float>;
    return std::span(reinterpret_cast<Float*>(values.data()), std::span(values).size_bytes() / sizeof(float));
}

}  // namespace ptycho
