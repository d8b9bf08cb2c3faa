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

Image<float> far_field(const Image<Complex>& object, const Probe& probe, const Window& window, const Beam& beam,
                       std::size_t frame) {
    Image<float> counts = far_field(object, beam.probe_of(frame, probe), window);
    for (float& value : counts.values) value *= beam.flux.empty() ? 1 : beam.flux[frame];
    const Image<float> background = fftshift(beam.background);
    for (std::size_t i = 0; i < background.values.size(); ++i) counts.values[i] += background.values[i];
    return counts;
}

}  // namespace ptycho
