#include "stitch/tile_shift.hpp"

#include <cmath>

#include "optics/shift.hpp"

namespace ptycho {
namespace {

/// Adds rows that lead from the last one back to the first, up to a size that transforms fast, and transposes.
Image<Complex> closed_and_transposed(const Image<Complex>& image) {
    const auto [rows, columns] = image.shape;
    const int longer = divide_up(rows + 16, 32) * 32;
    Image<Complex> closed({columns, longer});
    for_each_pixel({longer, columns}, [&, rows = rows](int r, int c) {
        const float way = static_cast<float>(r - rows + 1) / static_cast<float>(longer - rows + 1);
        closed(c, r) = r < rows ? image(r, c) : image(rows - 1, c) * (1 - way) + image(0, c) * way;
    });
    return closed;
}

}  // namespace

void shift_object(Tile& tile, Point by_px) {
    const Point whole{std::rint(by_px.row), std::rint(by_px.column)};
    tile.region.row += static_cast<int>(whole.row);
    tile.region.column += static_cast<int>(whole.column);
    if (by_px == whole) return;
    // A step between opposite edges would ring through the whole tile.
    Image<Complex>& object = tile.estimate.object;
    object =
        cropped(shifted(closed_and_transposed(closed_and_transposed(object)), by_px - whole), {0, 0, object.shape});
}

}  // namespace ptycho
