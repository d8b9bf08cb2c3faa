#include "model/fields.hpp"

namespace ptycho {

FieldInfo describe(Field field, const ProblemSize& size) {
    const std::size_t object = size.object.size();
    const std::size_t probe = size.model.wave_size();
    const std::array<FieldInfo, all_fields.size()> table{{
        {"object", 2 * object, true},
        {"last_object", 2 * object, true},
        {"probe", 2 * probe, true},
        {"last_probe", 2 * probe, true},
        {"exit_waves", 2 * probe * size.frames, true},
        {"illumination", object, false},
        {"shift_sums", size.model.margin_px > 0 ? 5 * size.frames : 0, false},
    }};
    return table.at(static_cast<std::size_t>(field));
}

std::size_t field_bytes(const ProblemSize& size) {
    std::size_t floats = 0;
    for (const Field field : all_fields) floats += describe(field, size).floats;
    return sizeof(float) * floats;
}

}  // namespace ptycho
