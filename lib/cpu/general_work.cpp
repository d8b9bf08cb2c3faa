#include <deque>
#include <utility>

#include "cpu/frame_work.hpp"
#include "model/sweep.hpp"

namespace ptycho::cpu {
namespace {

/// One thread's operators, with room for the frame and the sums of the group in hand. The frame stays in cache.
struct FrameOperators final : WaveOperators {
    FrameOperators(Ledger& books, const ProblemSize& size, const Fft& plans, Planes<Complex>& shared_probe)
        : ledger(books), model(size.model), patch(largest_patch(size)), fft(plans), probe(shared_probe) {}

    void form_probes() override {
        fill_ramp(down.values(), window.shift_row);
        fill_ramp(across.values(), window.shift_column);
        for (int m = 0; m < model.modes; ++m) {
            each_pixel(frame, down.plane(0).start, across.plane(0).start,
                       [in = probe.plane(m), out = shifted.plane(m)](int r, int c, Pair ramp) {
                           store(out[r], c, load(in[r], c) * ramp);
                       });
            fft.inverse(shifted.plane(m).start);
        }
    }

    /// The sum stays a spectrum until all frames are in it.
    void add_probe_sums() override {
        add_weights();
        for (int m = 0; m < model.modes; ++m) {
            fft.forward(shifted.plane(m).start);
            each_pixel(frame, down.plane(0).start, across.plane(0).start,
                       [in = shifted.plane(m), sum = probe_sum.plane(m)](int r, int c, Pair ramp) {
                           store(sum[r], c, load(sum[r], c) + conj_times(ramp, load(in[r], c)));
                       });
        }
    }

    /// It leaves relaxation d + (1 - relaxation) P O in psi, and `project` puts the relaxation into the waves.
    void transmit(WaveUpdate update) override {
        for (int m = 0; m < model.modes; ++m)
            each_pixel(frame,
                       [update, p = probes(m), o = object, psi = exit_wave(m), out = waves.plane(m)](int r, int c) {
                           const Pair modelled = load(p[r], c) * load(o[r], c);
                           const Pair d = (load(psi[r], c) - modelled) * update.reflection;
                           store(psi[r], c, d * update.relaxation + modelled * (1 - update.relaxation));
                           store(out[r], c, modelled - d);
                       });
    }

    void finish(WaveUpdate /*update*/) override {
        const Out sum = object_sum.from(window.row, window.column);
        const Rows<float> weight = illumination.from(window.row, window.column);
        for (int m = 0; m < model.modes; ++m)
            each_pixel(frame, [=, p = probes(m), psi = exit_wave(m), in = waves.plane(m)](int r, int c) {
                const Pair updated = load(psi[r], c) + load(in[r], c);
                const Pair light = load(p[r], c);
                store(psi[r], c, updated);
                store(sum[r], c, load(sum[r], c) + conj_times(light, updated));
                weight[r][c] += abs2(light);
            });
    }

    void transmit_back() override {
        for (int m = 0; m < model.modes; ++m)
            each_pixel(frame, [p = shifted.plane(m), o = object, psi = exit_wave(m)](int r, int c) {
                const Pair sample = load(o[r], c);
                store(p[r], c, conj_times(sample, load(psi[r], c)) - load(p[r], c) * abs2(sample));
            });
    }

    void correlate() override {
        add_weights();
        for (int m = 0; m < model.modes; ++m)
            each_pixel(frame, [sum = probe_sum.plane(m), o = object, psi = exit_wave(m)](int r, int c) {
                store(sum[r], c, load(sum[r], c) + conj_times(load(o[r], c), load(psi[r], c)));
            });
    }

    void add_shift_sums() override {
        for (int m = 0; m < model.modes; ++m) *fit += fit_shift(frame, probes(m), object, exit_wave(m));
    }

    void propagate(Direction direction) override {
        const auto transform = direction == Direction::forward ? &Fft::forward : &Fft::inverse;
        for (int m = 0; m < model.modes; ++m) (fft.*transform)(waves.plane(m).start);
    }

    void project(WaveUpdate update) override {
        residual += project_spectra(frame, amplitudes, update, waves.plane(0), model.modes, padded.size(),
                                    row_power.values().data());
    }

    void add_weights() {
        each_pixel(frame,
                   [o = object, weight = probe_weight.plane(0)](int r, int c) { weight[r][c] += abs2(load(o[r], c)); });
    }
    Out probes(int mode) { return (model.subpixel ? shifted : probe).plane(mode); }
    [[nodiscard]] Out exit_wave(int mode) const { return {exit_waves + mode * frame.size(), 1UL * frame.columns}; }

    Ledger& ledger;
    ForwardModel model;
    Shape frame = model.frame;
    Shape padded = Fft::padded(frame);
    Shape patch;
    const Fft& fft;
    Planes<Complex>& probe;

    Window window;  ///< of the frame in hand, as are the next four; within the group's patch
    In object{};
    Complex* exit_waves = nullptr;
    const float* amplitudes = nullptr;
    ShiftFit* fit = nullptr;

    Planes<Complex> waves{ledger, padded, 1UL * model.modes};
    Planes<Complex> shifted{ledger, padded, model.subpixel ? model.modes : 0UL};
    Planes<Complex> down{ledger, {1, frame.rows}};  ///< this and the next are the ramps that shift
    Planes<Complex> across{ledger, {1, frame.columns}};
    Planes<float> row_power{ledger, {1, frame.columns}};
    Planes<Complex> object_sum{ledger, patch};
    Planes<float> illumination{ledger, patch};
    Planes<Complex> probe_sum{ledger, padded, 1UL * model.modes};
    Planes<float> probe_weight{ledger, frame};
    double residual = 0;
};

class GeneralWork final : public FrameWork {
public:
    GeneralWork(const Layout& layout, int workers, Ledger& ledger) : FrameWork(layout, ledger) {
        for (int i = 0; i < workers; ++i) operators_.emplace_back(ledger, layout.size(), fft_, probe_);
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        std::ranges::copy(amplitudes, amplitudes_.plane(first).start);
    }

    void write_exit_wave(std::size_t plane, const Complex* from) override {
        std::copy_n(from, frame_.size(), exit_waves_.plane(plane).start);
    }

    void read_exit_wave(std::size_t plane, Complex* to) override {
        std::copy_n(exit_waves_.plane(plane).start, frame_.size(), to);
    }

    void set_probe(std::span<const Complex> probe) override {
        for (int m = 0; m < modes_; ++m)
            copy<Complex>(frame_, {&probe[m * frame_.size()], 1UL * frame_.columns}, probe_.plane(m));
        if (!layout_.model.subpixel) return;
        for (Complex& value : probe_.values()) value *= 1 / static_cast<float>(frame_.size());
        for (int m = 0; m < modes_; ++m) fft_.forward(probe_.plane(m).start);
    }

    double update(const Group& group, In object, WaveUpdate update, std::span<ShiftFit> fits, int worker) override {
        for (const auto j : group.frames) {
            operators_[worker].fit = update.fit_shifts ? &fits[j] : nullptr;
            sweep_exit_waves(operators_on(j, group, object, worker), layout_.model, update);
        }
        return std::exchange(operators_[worker].residual, 0);
    }

    void drain_object_sums(Shape patch, Out sum, Rows<float> illumination, int worker, Stripe stripe) override {
        drain(patch, operators_[worker].object_sum.plane(0), sum, stripe);
        drain(patch, operators_[worker].illumination.plane(0), illumination, stripe);
    }

    void add_probe_terms(const Group& group, In object, int worker) override {
        for (const auto j : group.frames) sweep_probe(operators_on(j, group, object, worker), layout_.model);
    }

    void drain_probe_sums(int worker, Stripe stripe) override {
        for (int m = 0; m < modes_; ++m)
            drain(frame_, operators_[worker].probe_sum.plane(m), probe_sum_.plane(m), stripe);
        drain(frame_, operators_[worker].probe_weight.plane(0), probe_weight_.plane(0), stripe);
    }

    void take_probe_sums(std::span<Complex> sum, std::span<float> weight) override {
        for (int m = 0; m < modes_; ++m) {
            if (layout_.model.subpixel) fft_.inverse(probe_sum_.plane(m).start);
            copy<Complex>(frame_, probe_sum_.plane(m), {&sum[m * frame_.size()], 1UL * frame_.columns});
        }
        std::ranges::copy(probe_weight_.values(), weight.begin());
        probe_sum_.clear();
        probe_weight_.clear();
    }

private:
    WaveOperators& operators_on(std::size_t j, const Group& group, In object, int worker) {
        FrameOperators& mine = operators_[worker];
        const Window& at = layout_.windows[j];
        mine.window = {at.row - group.patch.row, at.column - group.patch.column, at.shift_row, at.shift_column};
        mine.object = {object[at.row] + at.column, object.stride};
        mine.exit_waves = exit_waves_.plane(j * modes_).start;
        mine.amplitudes = amplitudes_.plane(j).start;
        return mine;
    }

    Fft fft_{frame_};
    /// [mode]; with sub-pixel shifts, the spectrum whose bare inverse transform is the probe.
    Planes<Complex> probe_{ledger_, Fft::padded(frame_), 1UL * modes_};
    Planes<Complex> probe_sum_{ledger_, Fft::padded(frame_), 1UL * modes_};
    Planes<float> probe_weight_{ledger_, frame_};
    std::deque<FrameOperators> operators_;
};

}  // namespace

std::unique_ptr<FrameWork> general_work(const Layout& layout, int workers, Ledger& ledger) {
    return std::make_unique<GeneralWork>(layout, workers, ledger);
}

std::size_t general_work_bytes(const ProblemSize& size, int workers) {
    const Shape frame = size.model.frame;
    const std::size_t modes = 8 * Fft::padded(frame).size() * size.model.modes;
    const std::size_t per_worker = modes * (size.model.subpixel ? 3 : 2) + 4 * frame.size() +
                                   12 * (largest_patch(size).size() + frame.rows + frame.columns);
    return 2 * modes + 4 * frame.size() + workers * per_worker;
}

}  // namespace ptycho::cpu
