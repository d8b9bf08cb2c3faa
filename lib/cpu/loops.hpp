#pragma once

#include <cstddef>

#include "model/stages.hpp"

/// The inner loops around FFTW, each over one frame.
namespace ptycho::cpu {

/// Rows that lie `stride` values apart.
template <class T>
struct Rows {
    T* start;
    std::size_t stride;

    [[nodiscard]] T* operator[](int row) const { return start + row * stride; }
    operator Rows<const T>() const { return {start, stride}; }  // NOLINT(google-explicit-constructor)
};

using In = Rows<const Complex>;
using Out = Rows<Complex>;

/// With d = reflection (psi - P O): psi = relaxation d + (1 - relaxation) P O, and wave = P O - d.
void reflect(Shape shape, In probe, In object, WaveUpdate update, Out psi, Out wave);

/// Scales the modes' unnormalised spectra, `mode_stride` values apart, so that their inverse transforms are
/// relaxation times Pi. `power` is room for one row. Returns the sum of squared amplitude errors.
double project(Shape shape, const float* amplitude, WaveUpdate update, Out spectra, int modes, std::size_t mode_stride,
               float* power);

/// One mode's share.
ShiftFit fit_shift(Shape shape, In probe, In object, In psi);

/// psi += wave, then sum += conj(P) psi and weight += |P|^2.
void finish(Shape shape, In wave, In probe, Out psi, Out sum, Rows<float> weight);

/// sum += conj(O) psi.
void correlate(Shape shape, In object, In psi, Out sum);

/// weight += |O|^2.
void add_power(Shape shape, In object, Rows<float> weight);

/// wave = conj(O) (psi - wave O).
void probe_gradient(Shape shape, In object, In psi, Out wave);

/// out[r][c] = in[r][c] down[r] across[c].
void set_ramped(Shape shape, In in, const Complex* down, const Complex* across, Out out);

/// sum[r][c] += in[r][c] conj(down[r] across[c]).
void add_unramped(Shape shape, In in, const Complex* down, const Complex* across, Out sum);

}  // namespace ptycho::cpu
