#include "picture/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/error.hpp"
#include "io/pending_file.hpp"
#include "picture/font.hpp"

namespace ptycho {
namespace {

std::uint8_t channel(double level) { return level > 0 ? static_cast<std::uint8_t>(std::min(level, 1.0) * 255) : 0; }

}  // namespace

Colour grey(double level) { return {channel(level), channel(level), channel(level)}; }

Colour hue(double turns, double brightness) {
    const auto part = [&](double third) {
        return channel(brightness * (0.55 + 0.45 * std::cos(2 * std::numbers::pi * (turns - third / 3))));
    };
    return {part(0), part(1), part(2)};
}

void fill(Canvas& canvas, Region region, Colour colour) {
    for (int r = std::max(region.row, 0); r < std::min(region.end_row(), canvas.shape.rows); ++r)
        for (int c = std::max(region.column, 0); c < std::min(region.end_column(), canvas.shape.columns); ++c)
            canvas(r, c) = colour;
}

void draw_text(Canvas& canvas, int row, int column, std::string_view text, Colour colour) {
    for (const char character : text) {
        const std::string_view dots = glyph(character);
        for (int i = 0; i < static_cast<int>(dots.size()); ++i)
            if (dots[i] == '#') fill(canvas, {row + 2 * (i / 6), column + 2 * (i % 6), {2, 2}}, colour);
        column += letter.columns;
    }
}

void write_png(const std::filesystem::path& path, const Canvas& canvas) {
    static_assert(sizeof(Colour) == 3);
    PendingFile pending(path);
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = canvas.shape.columns;
    image.height = canvas.shape.rows;
    image.format = PNG_FORMAT_RGB;
    if (png_image_write_to_file(&image, pending.path().c_str(), 0, canvas.values.data(), 0, nullptr) == 0)
        throw RunError(path.string(), " could not be written (", image.message, "); check the folder's free space");
    pending.commit(true);
}

}  // namespace ptycho
