#include "optics/far_field.hpp"

#include "optics/fft.hpp"
#include "optics/shift.hpp"

namespace ptycho {

Image<float> far_field(const Image<Complex>& object, const Probe& probe, const Window& window) {
    Image<float> counts(probe.front().shape);
    for (const auto& mode : probe) {
        Image<Complex> wave = shifted(mode, {window.shift_row, window.shift_column});
        for_each_pixel(wave.shape, [&](int r, int c) { wave(r, c) *= object(window.row + r, window.column + c); });
        const Image<Complex> far = fftshift(fft(wave));
        for (std::size_t i = 0; i < counts.values.size(); ++i) counts.values[i] += std::norm(far.values[i]);
    }
    return counts;
}

}  // namespace ptycho
