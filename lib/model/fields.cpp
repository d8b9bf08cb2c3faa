#include "model/fields.hpp"

namespace ptycho {

FieldInfo describe(Field field, const ProblemSize& size) {
    const std::size_t object = size.stacked().size();
    const std::size_t probe = size.model.wave_size();
    const std::size_t shapes = size.model.shapes;
    const std::size_t pixels = size.model.frame.size();
    const std::size_t background = size.model.background ? pixels : 0;
    using enum FieldRole;
    const std::array<FieldInfo, all_fields.size()> table{{
        {"object", 2 * object, saved},
        {"last_object", 2 * object, saved},
        {"probe", 2 * probe, saved},
        {"last_probe", 2 * probe, saved},
        {"exit_waves", 2 * probe * size.frames, saved},
        {"illumination", object, found},
        {"shift_sums", size.model.margin_px > 0 ? 5 * size.frames : 0, found},
        {"exposures", 2 * size.frames, given},
        {"background", background, given},
        {"shapes", 2 * shapes * pixels, given},
        {"shape_weights", 2 * shapes * size.frames, given},
        {"frame_sums", 3 * size.frames, found},
        {"background_sums", 2 * background, found},
        {"shape_sums", 2 * shapes * pixels, found},
        {"weight_sums", 2 * shapes * size.frames, found},
    }};
    return table.at(static_cast<std::size_t>(field));
}

std::size_t field_bytes(const ProblemSize& size) {
    std::size_t floats = 0;
    for (const Field field : all_fields) floats += describe(field, size).floats;
    return sizeof(float) * floats;
}

}  // namespace ptycho
