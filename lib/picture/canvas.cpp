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

void draw_line(Canvas& canvas, Point from, Point to, Colour colour, int width) {
    const Point along = to - from;
    const int steps = 1 + static_cast<int>(std::max(std::abs(along.row), std::abs(along.column)));
    const auto corner = [&](double middle) { return static_cast<int>(std::lround(middle)) - width / 2; };
    for (int step = 0; step <= steps; ++step) {
        const Point at = from + along * (1.0 * step / steps);
        fill(canvas, {corner(at.row), corner(at.column), {width, width}}, colour);
    }
}

void draw_resampled(Canvas& canvas, Region region, const Canvas& image) {
    const auto span = [](int index, int drawn, int stored) {
        const auto first = static_cast<int>(1L * index * stored / drawn);
        return std::pair(first, std::max(first + 1, static_cast<int>((index + 1L) * stored / drawn)));
    };
    for_each_pixel(region.shape, [&](int r, int c) {
        const auto [top, bottom] = span(r, region.shape.rows, image.shape.rows);
        const auto [left, right] = span(c, region.shape.columns, image.shape.columns);
        for (const auto part : {&Colour::red, &Colour::green, &Colour::blue}) {
            int sum = 0;
            for (int y = top; y < bottom; ++y)
                for (int x = left; x < right; ++x) sum += image(y, x).*part;
            canvas(region.row + r, region.column + c).*part =
                static_cast<std::uint8_t>(sum / ((bottom - top) * (right - left)));
        }
    });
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
