#include <utility>
#include <vector>

#include "cpu/frame_work.hpp"
#include "cpu/planes.hpp"

namespace ptycho::cpu {
namespace {

/// One thread's room for the frame and the group in hand.
struct Scratch {
    Planes<Complex> wave;
    Planes<Complex> shifted_probe;
    Planes<Complex> down;
    Planes<Complex> across;
    Planes<float> row_power;
    Planes<Complex> object_sum;
    Planes<float> illumination;
    Planes<Complex> probe_sum;
    Planes<float> probe_weight;
    double residual = 0;

    Scratch(Ledger& ledger, const ProblemSize& size)
        : wave(ledger, Fft::padded(size.model.frame), size.model.modes),
          shifted_probe(ledger, Fft::padded(size.model.frame), size.model.subpixel ? size.model.modes : 0),
          down(ledger, {1, size.model.frame.rows}),
          across(ledger, {1, size.model.frame.columns}),
          row_power(ledger, {1, size.model.frame.columns}),
          object_sum(ledger, largest_patch(size)),
          illumination(ledger, largest_patch(size)),
          probe_sum(ledger, Fft::padded(size.model.frame), size.model.modes),
          probe_weight(ledger, size.model.frame) {}

    static std::size_t bytes(const ProblemSize& size) {
        const Shape frame = size.model.frame;
        return 8 * Fft::padded(frame).size() * size.model.modes * (size.model.subpixel ? 3 : 2) + 4 * frame.size() +
               12 * (largest_patch(size).size() + frame.rows + frame.columns);
    }
};

/// Each frame goes through the whole of a stage while it is in cache.
class LibraryWork final : public FrameWork {
public:
    LibraryWork(const Layout& layout, int workers, Ledger& ledger)
        : ledger_(ledger),
          layout_(layout),
          frame_(layout.model.frame),
          modes_(layout.model.modes),
          fft_(frame_),
          amplitudes_(ledger, frame_, layout.windows.size()),
          exit_waves_(ledger, frame_, 0),
          probe_(ledger, Fft::padded(frame_), modes_),
          probe_sum_(ledger, Fft::padded(frame_), modes_),
          probe_weight_(ledger, frame_) {
        scratch_.reserve(workers);
        for (int i = 0; i < workers; ++i) scratch_.emplace_back(ledger, layout.size());
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        std::ranges::copy(amplitudes, amplitudes_.plane(first).start);
    }

    void zero_exit_waves() override { exit_waves_.renew(ledger_, layout_.windows.size() * modes_); }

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
        Scratch& mine = scratch_[worker];
        for (const auto j : group.frames) update_frame(j, under(j, object), update, group.patch, fits, mine);
        return std::exchange(mine.residual, 0);
    }

    void drain_object_sums(Shape patch, Out sum, Rows<float> illumination, int worker) override {
        drain(patch, scratch_[worker].object_sum.plane(0), sum);
        drain(patch, scratch_[worker].illumination.plane(0), illumination);
    }

    void add_probe_terms(const Group& group, In object, int worker) override {
        for (const auto j : group.frames) add_frame_terms(j, under(j, object), scratch_[worker]);
    }

    void drain_probe_sums(int worker) override {
        for (int m = 0; m < modes_; ++m) drain(frame_, scratch_[worker].probe_sum.plane(m), probe_sum_.plane(m));
        drain(frame_, scratch_[worker].probe_weight.plane(0), probe_weight_.plane(0));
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
    [[nodiscard]] In under(std::size_t j, In object) const {
        return {object[layout_.windows[j].row] + layout_.windows[j].column, object.stride};
    }

    /// P_j. With sub-pixel shifts it is made in the scratch space, which is also left holding the window's ramp.
    Planes<Complex>& probe_at(const Window& window, Scratch& mine) {
        if (!layout_.model.subpixel) return probe_;
        fill_ramp(mine.down.values(), window.shift_row);
        fill_ramp(mine.across.values(), window.shift_column);
        for (int m = 0; m < modes_; ++m) {
            const Out shifted = mine.shifted_probe.plane(m);
            set_ramped(frame_, probe_.plane(m), mine.down.values().data(), mine.across.values().data(), shifted);
            fft_.inverse(shifted.start);
        }
        return mine.shifted_probe;
    }

    void update_frame(std::size_t j, In object, WaveUpdate update, Region patch, std::span<ShiftFit> fits,
                      Scratch& mine) {
        const Window& window = layout_.windows[j];
        Planes<Complex>& probe = probe_at(window, mine);
        for (int m = 0; m < modes_; ++m) {
            reflect(frame_, probe.plane(m), object, update, exit_waves_.plane(j * modes_ + m), mine.wave.plane(m));
            fft_.forward(mine.wave.plane(m).start);
        }
        mine.residual += project(frame_, amplitudes_.plane(j).start, update, mine.wave.plane(0), modes_,
                                 Fft::padded(frame_).size(), mine.row_power.values().data());
        const int row = window.row - patch.row;
        const int column = window.column - patch.column;
        for (int m = 0; m < modes_; ++m) {
            fft_.inverse(mine.wave.plane(m).start);
            finish(frame_, mine.wave.plane(m), probe.plane(m), exit_waves_.plane(j * modes_ + m),
                   mine.object_sum.from(row, column), mine.illumination.from(row, column));
            if (update.fit_shifts)
                fits[j] += fit_shift(frame_, probe.plane(m), object, exit_waves_.plane(j * modes_ + m));
        }
    }

    /// Sums conj(O_j) psi_j or, with sub-pixel shifts, the spectrum of the whole unshifted correction.
    void add_frame_terms(std::size_t j, In object, Scratch& mine) {
        const Window& window = layout_.windows[j];
        Planes<Complex>& probe = probe_at(window, mine);
        add_power(frame_, object, mine.probe_weight.plane(0));
        for (int m = 0; m < modes_; ++m) {
            const In psi = exit_waves_.plane(j * modes_ + m);
            if (layout_.model.subpixel) {
                probe_gradient(frame_, object, psi, probe.plane(m));
                fft_.forward(probe.plane(m).start);
                add_unramped(frame_, probe.plane(m), mine.down.values().data(), mine.across.values().data(),
                             mine.probe_sum.plane(m));
            } else {
                correlate(frame_, object, psi, mine.probe_sum.plane(m));
            }
        }
    }

    Ledger& ledger_;
    const Layout& layout_;
    Shape frame_;
    int modes_;
    Fft fft_;
    Planes<float> amplitudes_;    ///< [frame]
    Planes<Complex> exit_waves_;  ///< [frame][mode]
    Planes<Complex> probe_;  ///< [mode]; with sub-pixel shifts, the spectrum whose bare inverse transform is the probe
    Planes<Complex> probe_sum_;
    Planes<float> probe_weight_;
    std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<FrameWork> library_work(const Layout& layout, int workers, Ledger& ledger) {
    return std::make_unique<LibraryWork>(layout, workers, ledger);
}

std::size_t library_work_bytes(const ProblemSize& size, int workers) {
    const Shape frame = size.model.frame;
    return 16 * Fft::padded(frame).size() * size.model.modes + 4 * frame.size() + workers * Scratch::bytes(size);
}

}  // namespace ptycho::cpu
