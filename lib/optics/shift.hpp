#pragma once

#include "core/array.hpp"

namespace ptycho {

/// Moves pixel [0, 0] to [rows / 2, columns / 2], wrapping round.
template <class T>
Image<T> fftshift(const Image<T>& image) {
    const Shape shape = image.shape;
    Image<T> moved(shape);
    for_each_pixel(shape, [&](int r, int c) {
        moved((r + shape.rows / 2) % shape.rows, (c + shape.columns / 2) % shape.columns) = image(r, c);
    });
    return moved;
}

/// The periodic, band-limited image moved by any number of pixels.
Image<Complex> shifted(const Image<Complex>& image, Point by_px);

/// Multiplies by exp(2 pi i cycles_per_px . (pixel - origin_px)).
void apply_ramp(Image<Complex>& image, Point cycles_per_px, Point origin_px);

/// The frequency, in cycles per pixel, of the strongest plane wave in the image, to a small fraction of a bin.
Point strongest_wave(const Image<Complex>& image);

/// The shift that lays `image` best on `target`, from the peak of their correlation.
Point best_shift(const Image<Complex>& image, const Image<Complex>& target);

}  // namespace ptycho
