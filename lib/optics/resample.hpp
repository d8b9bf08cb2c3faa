#pragma once

#include "core/array.hpp"

namespace ptycho {

/// Where the pixels of a new grid lie on an old one.
struct Regridding {
    Point origin_px;  ///< of the new pixel [0, 0]
    Point step_px;    ///< a new pixel's size in old ones

    [[nodiscard]] Point at(Point pixel) const {
        return {origin_px.row + pixel.row * step_px.row, origin_px.column + pixel.column * step_px.column};
    }
    /// Whether each new pixel is an old one, so that resampling copies.
    [[nodiscard]] bool coincides() const;
};

/// The new grid whose pixel `new_px` lies at `old_px`. Differences as small as rounding errors are taken as none.
Regridding regridding(Point old_pixel_m, Point new_pixel_m, Point old_px, Point new_px);

/// The old pixels on which a region of the new grid depends.
Region footprint(const Regridding& grid, Region wanted);

/// A region of the new grid, by a windowed sinc that also removes what that grid is too coarse for. `image` fills the
/// region `held` of the old grid, which is 0 elsewhere. A pixel's value does not depend on the region asked for.
Image<Complex> resampled(const Image<Complex>& image, Region held, const Regridding& grid, Region wanted);

}  // namespace ptycho
