#include <ft2build.h>
#include FT_FREETYPE_H

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>

#include "core/error.hpp"
#include "core/text_file.hpp"
#include "picture/canvas.hpp"

// DejaVu Sans Mono is built in, as compute nodes rarely have fonts.
asm(".pushsection .rodata\n"
    "ptycho_font: .incbin \"" PTYCHO_FONT
    "\"\n"
    "ptycho_font_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const FT_Byte ptycho_font[],
    ptycho_font_end[];  // NOLINT(modernize-avoid-c-arrays)

namespace ptycho {
namespace {

constexpr int type_size = 20;  ///< at which a letter is letter.columns wide
constexpr int baseline = 15;

FT_Face open_font() {
    static FT_Library library = nullptr;
    FT_Face face = nullptr;
    if (FT_Init_FreeType(&library) != 0 ||
        FT_New_Memory_Face(library, ptycho_font, ptycho_font_end - ptycho_font, 0, &face) != 0 ||
        FT_Set_Pixel_Sizes(face, 0, type_size) != 0)
        throw RunError("the built-in font cannot be opened; build the program again");
    return face;
}

}  // namespace

void draw_text(Canvas& canvas, int row, int column, std::string_view text, Colour colour) {
    static std::mutex in_use;
    const std::scoped_lock lock(in_use);
    static FT_Face face = open_font();
    for (const char32_t character : std::filesystem::path(plain_text(std::string(text))).u32string()) {
        if (FT_Load_Char(face, character, FT_LOAD_RENDER) != 0) continue;
        const FT_Bitmap& bitmap = face->glyph->bitmap;
        const Region place{row + baseline - face->glyph->bitmap_top,
                           column + face->glyph->bitmap_left,
                           {static_cast<int>(bitmap.rows), static_cast<int>(bitmap.width)}};
        for_each_pixel_in(intersection(place, {0, 0, canvas.shape}), [&](int r, int c) {
            const int ink = bitmap.buffer[(r - place.row) * bitmap.pitch + c - place.column];
            const auto mixed = [&](int under, int over) {
                return static_cast<std::uint8_t>((under * (255 - ink) + over * ink) / 255);
            };
            Colour& dot = canvas(r, c);
            dot = {mixed(dot.red, colour.red), mixed(dot.green, colour.green), mixed(dot.blue, colour.blue)};
        });
        column += letter.columns;
    }
}

}  // namespace ptycho
