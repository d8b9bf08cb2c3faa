#pragma once

#include "cpu/fused/strip_fft.hpp"

namespace ptycho::cpu::fused {

/// Each strip is formed, transformed, projected or summed while it is in the first-level cache. lib/core/stages.hpp
/// has the equations.
template <int W>
class FramePasses {
public:
    static Passes table() {
        return {
            [](const Setting& s, const Frame& frame, const Update& how) { return FramePasses(s).update(frame, how); },
            [](const Setting& s, const Frame* frames, std::size_t count) { FramePasses(s).correlate(frames, count); },
            [](const Setting& s, const Frame& frame) { FramePasses(s).add_correction(frame); },
            [](const Setting& s, const float* plane, float* spectrum) {
                FramePasses(s).forward(values(plane), values(spectrum));
            },
            [](const Setting& s, float* spectrum, float* plane) {
                FramePasses(s).inverse(values(spectrum), values(plane));
            }};
    }

private:
    using L = Lanes<W>;
    using Real = typename L::Real;
    using Value = typename L::Value;
    using Fft = StripFft<W>;
    using Ahead = typename Fft::Ahead;

    explicit FramePasses(const Setting& setting)
        : setting_(setting),
          rows_(setting.down.size),
          columns_(setting.across.size),
          plane_(rows_ * columns_ / W),
          modes_(setting.modes),
          strip_(values(setting.strip)),
          spectra_(values(setting.spectra)) {}

    static Value* values(float* floats) { return reinterpret_cast<Value*>(floats); }
    static const Value* values(const float* floats) { return reinterpret_cast<const Value*>(floats); }

    /// One transform has time to fetch half a strip of the next frame's exit waves.
    [[nodiscard]] Ahead half_of_next(const Frame& frame, std::size_t strip, std::size_t half) const {
        return {values(frame.next_exit_waves) + strip + half * rows_ / 2, rows_ / 2 * sizeof(Value)};
    }

    /// Transforms strip s down its rows, and turns it into its place in the spectrum.
    void into_spectrum(std::size_t s, Value* spectrum, Ahead ahead = {}) const {
        Fft::forward(setting_.down, strip_, ahead);
        for (std::size_t t = 0; t < rows_ / W; ++t) L::transpose(strip_ + t * W, spectrum + t * columns_ + s * W);
    }

    void out_of_spectrum(std::size_t s, const Value* spectrum, Value* strip, Ahead ahead = {}) const {
        for (std::size_t t = 0; t < rows_ / W; ++t) L::transpose(spectrum + t * columns_ + s * W, strip + t * W);
        Fft::inverse(setting_.down, strip, ahead);
    }

    void forward(const Value* plane, Value* spectrum) const {
        for (std::size_t s = 0; s < columns_ / W; ++s) {
            for (std::size_t r = 0; r < rows_; ++r) strip_[r] = plane[s * rows_ + r];
            into_spectrum(s, spectrum);
        }
        for (std::size_t at = 0; at < plane_; at += columns_) Fft::forward(setting_.across, spectrum + at);
    }

    void inverse(Value* spectrum, Value* plane) const {
        for (std::size_t at = 0; at < plane_; at += columns_) Fft::inverse(setting_.across, spectrum + at);
        for (std::size_t s = 0; s < columns_ / W; ++s) out_of_spectrum(s, spectrum, plane + s * rows_);
    }

    /// Calls visit(column, factor) along strip t of a spectrum, with the factors that shift its image.
    template <class Visit>
    PTYCHO_INLINE void along_ramp(const Frame& frame, std::size_t t, const Visit& visit) const {
        const Value down = L::load(frame.ramps + t * W, rows_);
        const float* const across = frame.ramps + 2 * rows_;
        for (std::size_t c = 0, count = columns_; c < count; ++c)
            visit(c, down * Value{L::all(across[c]), L::all(across[count + c])});
    }

    /// The first half of the shifted probe's transform; out_of_spectrum does the second.
    void begin_shift(const Frame& frame, std::size_t mode, Value* spectrum) const {
        for (std::size_t t = 0; t < rows_ / W; ++t) {
            const Value* from = values(setting_.probe) + mode * plane_ + t * columns_;
            Value* to = spectrum + t * columns_;
            along_ramp(frame, t, [&](std::size_t c, const Value& factor) { to[c] = from[c] * factor; });
            Fft::inverse(setting_.across, to);
        }
    }

    /// Calls visit(row, object value) down strip s. No prefetcher follows such strides, so the lines to the right are
    /// asked for.
    template <class Visit>
    PTYCHO_INLINE void down_object(const Frame& frame, std::size_t s, const Visit& visit) const {
        const std::size_t pitch = frame.pitch;
        const float* object = frame.object + s * W;
        for (std::size_t r = 0, count = rows_; r < count; ++r, object += 2 * pitch) {
            __builtin_prefetch(object + 32, 0, 2);
            __builtin_prefetch(object + pitch + 32, 0, 2);
            visit(r, L::load(object, pitch));
        }
    }

    [[nodiscard]] float update(const Frame& frame, const Update& how) const {
        const Value* const probes = values(setting_.subpixel ? setting_.shifted : setting_.probe);
        for (std::size_t m = 0; m < modes_; ++m) {
            Value* const spectrum = spectra_ + m * plane_;
            if (setting_.subpixel) begin_shift(frame, m, spectrum);
            for (std::size_t s = 0, at = m * plane_; s < columns_ / W; ++s, at += rows_) {
                if (setting_.subpixel) out_of_spectrum(s, spectrum, values(setting_.shifted) + at);
                reflect(frame, s, probes + at, values(frame.exit_waves) + at, how);
                into_spectrum(s, spectrum, half_of_next(frame, at, 0));
            }
        }
        const float residual = how.poisson_floor > 0 ? project<true>(frame, how) : project<false>(frame, how);
        for (std::size_t m = 0; m < modes_; ++m) {
            for (std::size_t s = 0, at = m * plane_; s < columns_ / W; ++s, at += rows_) {
                Value* const psi = values(frame.exit_waves) + at;
                out_of_spectrum(s, spectra_ + m * plane_, strip_, half_of_next(frame, at, 1));
                finish(frame, s, probes + at, psi, how);
                if (how.fit != nullptr) fit_shift(frame, s, probes + at, psi, how.fit);
            }
        }
        return residual;
    }

    /// Whether the new exit waves are the projection alone.
    static bool projects_only(const Update& how) { return how.reflection == 0 && how.relaxation == 1; }

    /// Leaves in psi all of its update but the projection.
    void reflect(const Frame& frame, std::size_t s, const Value* probe, Value* psi, const Update& how) const {
        Value* const strip = strip_;
        if (projects_only(how))
            return down_object(frame, s, [&](std::size_t r, const Value& object) { strip[r] = probe[r] * object; });
        const float reflection = how.reflection;
        const float relaxation = how.relaxation;
        down_object(frame, s, [&](std::size_t r, const Value& object) {
            const Value model = probe[r] * object;
            const Value difference = (psi[r] - model) * reflection;
            strip[r] = model - difference;
            psi[r] = difference * relaxation + model * (1 - relaxation);
        });
    }

    PTYCHO_INLINE static Real likelihood_factor(Real wanted, Real modelled, Real most, float floor) {
        const Real step = (wanted - modelled) * (wanted + modelled) / (2 * (modelled * modelled + floor));
        return 1 + (step < most ? step : most);
    }

    template <bool Poisson>
    [[nodiscard]] float project(const Frame& frame, const Update& how) const {
        const std::size_t columns = columns_;
        const std::size_t plane = plane_;
        const std::size_t end = modes_ * plane;
        const float per_pixel = 1 / static_cast<float>(rows_ * columns);
        const float scale = per_pixel * how.relaxation;
        const float floor = how.poisson_floor;
        Real residual{};
        for (std::size_t at = 0; at < plane; at += columns) {
            const float* const amplitudes = frame.amplitudes + at * W;
            Value* const line = spectra_ + at;
            for (std::size_t m = 0; m < end; m += plane)
                Fft::forward(setting_.across, line + m,
                             m == 0 ? Ahead(frame.next_amplitudes + at * W, columns * sizeof(Real)) : Ahead());
            Real errors{};
            for (std::size_t c = 0; c < columns; ++c) {
                Real power = line[c].power();
                for (std::size_t m = plane; m < end; m += plane) power += line[m + c].power();
                const Real intensity = power * per_pixel + 1e-20F;  // far below one photon; a dark pixel stays finite
                const Real inverse = L::inverse_root(intensity);
                const Real modelled = intensity * inverse;
                const Real measured = L::load(amplitudes + c * W);
                const Real wanted = measured < 0 ? modelled : measured;
                errors += (modelled - wanted) * (modelled - wanted);
                const Real ratio = wanted * inverse;
                const Real factor = scale * (Poisson ? likelihood_factor(wanted, modelled, ratio, floor) : ratio);
                line[c] = line[c] * factor;
                for (std::size_t m = plane; m < end; m += plane) line[m + c] = line[m + c] * factor;
            }
            residual += errors;
            for (std::size_t m = 0; m < end; m += plane) Fft::inverse(setting_.across, line + m);
        }
        return L::total(residual);
    }

    void finish(const Frame& frame, std::size_t s, const Value* probe, Value* psi, const Update& how) const {
        const Value* const strip = strip_;
        const std::size_t pitch = frame.pitch;
        float* sums = frame.sums + s * W;
        const bool alone = projects_only(how);
        for (std::size_t r = 0, count = rows_; r < count; ++r, sums += 3 * pitch) {
            const Value wave = alone ? strip[r] : strip[r] + psi[r];
            const Value light = probe[r];
            const Value term = light.conj_times(wave);
            psi[r] = wave;
            for (std::size_t part = 0; part < 3; ++part) __builtin_prefetch(sums + part * pitch + 32, 0, 2);
            L::add_to(sums, term.re);
            L::add_to(sums + pitch, term.im);
            L::add_to(sums + 2 * pitch, light.power());
        }
    }

    void fit_shift(const Frame& frame, std::size_t s, const Value* probe, const Value* psi, float* fit) const {
        Real inner = L::all(1);
        if (s == 0) inner[0] = 0;
        if ((s + 1) * W == columns_) inner[W - 1] = 0;
        const std::size_t pitch = frame.pitch;
        Value sides{};
        Value diagonal{};
        Real cross{};
        for (std::size_t r = 1; r + 1 < rows_; ++r) {
            const float* const at = frame.object + 2 * r * pitch + s * W;
            const Value light = probe[r] * inner;
            const Real power = light.power();
            const Value error = light.conj_times(psi[r]) - L::load(at, pitch) * power;
            const Value down = L::load(at + 2 * pitch, pitch) - L::load(at - 2 * pitch, pitch);
            const Value across = L::load(at + 1, pitch) - L::load(at - 1, pitch);
            sides = sides + Value{down.inner(error), across.inner(error)};
            diagonal = diagonal + Value{down.power(), across.power()} * power;
            cross += down.inner(across) * power;
        }
        fit[0] += L::total(sides.re) / 2;
        fit[1] += L::total(sides.im) / 2;
        fit[2] += L::total(diagonal.re) / 4;
        fit[3] += L::total(cross) / 4;
        fit[4] += L::total(diagonal.im) / 4;
    }

    [[nodiscard]] float* weights(std::size_t s) const {
        return setting_.probe_sum + (2 * modes_ * plane_ + s * rows_) * W;
    }

    /// Strip by strip through all the frames, so that the sums and the object stay in cache.
    void correlate(const Frame* frames, std::size_t count) const {
        for (std::size_t s = 0; s < columns_ / W; ++s) {
            float* const weight = weights(s);
            for (std::size_t j = 0; j < count; ++j) {
                for (std::size_t at = s * rows_; at < modes_ * plane_; at += plane_) {
                    Value* const sum = values(setting_.probe_sum) + at;
                    const Value* const psi = values(frames[j].exit_waves) + at;
                    const Value* const next = values(frames[j + 1 < count ? j + 1 : j].exit_waves) + at;
                    const bool first_mode = at < plane_;
                    down_object(frames[j], s, [&](std::size_t r, const Value& object) {
                        __builtin_prefetch(&next[r].re, 0, 2);
                        if (sizeof(Value) > 64) __builtin_prefetch(&next[r].im, 0, 2);
                        sum[r] = sum[r] + object.conj_times(psi[r]);
                        if (first_mode) L::add_to(weight + r * W, object.power());
                    });
                }
            }
        }
    }

    void add_correction(const Frame& frame) const {
        Value* const strip = strip_;
        for (std::size_t m = 0; m < modes_; ++m) {
            begin_shift(frame, m, spectra_);
            for (std::size_t s = 0; s < columns_ / W; ++s) {
                const Value* const psi = values(frame.exit_waves) + m * plane_ + s * rows_;
                float* const weight = weights(s);
                out_of_spectrum(s, spectra_, strip, half_of_next(frame, m * plane_ + s * rows_, 0));
                down_object(frame, s, [&](std::size_t r, const Value& object) {
                    strip[r] = object.conj_times(psi[r]) - strip[r] * object.power();
                    if (m == 0) L::add_to(weight + r * W, object.power());
                });
                into_spectrum(s, spectra_, half_of_next(frame, m * plane_ + s * rows_, 1));
            }
            for (std::size_t t = 0; t < rows_ / W; ++t) {
                Value* const line = spectra_ + t * columns_;
                Value* const sum = values(setting_.probe_sum) + m * plane_ + t * columns_;
                Fft::forward(setting_.across, line);
                along_ramp(frame, t,
                           [&](std::size_t c, const Value& factor) { sum[c] = sum[c] + factor.conj_times(line[c]); });
            }
        }
    }

    const Setting& setting_;
    std::size_t rows_;
    std::size_t columns_;
    std::size_t plane_;  ///< in Values
    std::size_t modes_;
    Value* strip_;
    Value* spectra_;
};

}  // namespace ptycho::cpu::fused
