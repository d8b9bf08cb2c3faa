#pragma once

#include <complex>
#include <memory>
#include <numbers>
#include <span>

#include "cpu/groups.hpp"
#include "cpu/planes.hpp"

namespace ptycho::cpu {

/// The part of the Stages that goes frame by frame, and so holds the amplitudes and exit waves. Each worker, a thread,
/// takes a group into sums of its own, which are then drained in the groups' order.
class FrameWork {
public:
    /// It borrows the layout, whose windows may move.
    FrameWork(const Layout& layout, Ledger& ledger) : ledger_(ledger), layout_(layout) {}
    virtual ~FrameWork() = default;

    virtual void set_amplitudes(std::size_t first, std::span<const float> amplitudes) = 0;
    /// Allocates them the first time.
    void zero_exit_waves() {
        exit_waves_.clear();
        if (exit_waves_.values().empty()) exit_waves_ = {ledger_, frame_, layout_.windows.size() * modes_};
    }
    /// One plane, counted by frame and mode, as [row][column].
    virtual void write_exit_wave(std::size_t plane, const Complex* from) = 0;
    virtual void read_exit_wave(std::size_t plane, Complex* to) = 0;
    /// As [mode][row][column].
    virtual void set_probe(std::span<const Complex> probe) = 0;

    /// Returns the group's residual. `fits` is by frame, and is added to if the update asks.
    virtual double update(const Group& group, In object, WaveUpdate update, std::span<ShiftFit> fits, int worker) = 0;
    /// Adds to the sums. They and the stripe start at the patch's corner.
    virtual void drain_object_sums(Shape patch, Out sum, Rows<float> illumination, int worker, Stripe stripe) = 0;

    virtual void add_probe_terms(const Group& group, In object, int worker) = 0;
    virtual void drain_probe_sums(int worker, Stripe stripe) = 0;
    /// The two sums as a Coupling gets them. The next start from zero.
    virtual void take_probe_sums(std::span<Complex> sum, std::span<float> weight) = 0;

protected:
    Ledger& ledger_;
    const Layout& layout_;
    Shape frame_ = layout_.model.frame;
    int modes_ = layout_.model.modes;
    Planes<float> amplitudes_{ledger_, frame_, layout_.windows.size()};  ///< within a plane, in the path's own order
    Planes<Complex> exit_waves_{ledger_, frame_, 0};                     ///< [frame][mode], likewise
};

/// The `_bytes` functions bound what each holds beside the amplitudes and exit waves.

/// The general path, around FFTW, for any size and model.
std::unique_ptr<FrameWork> general_work(const Layout& layout, int workers, Ledger& ledger);
std::size_t general_work_bytes(const ProblemSize& size, int workers);

/// The same with FFT passes of its own, `lanes` floats wide, for sides that are powers of two from 32 to 1024.
std::unique_ptr<FrameWork> fused_work(const Layout& layout, int workers, Ledger& ledger, int lanes);
std::size_t fused_work_bytes(const ProblemSize& size, int workers);
bool fusable(Shape frame);
/// The widest vector of this processor: 16, 8 or 4 floats. It can run the narrower ones too.
int widest_lanes();

/// The factors along one axis of a spectrum that move its image by `shift` pixels.
inline void fill_ramp(std::span<Complex> ramp, float shift) {
    const auto size = static_cast<int>(ramp.size());
    const auto turn = [&](int k) { return std::polar(1.0, -2 * std::numbers::pi * shift * frequency(k, size)); };
    const std::complex<double> step = turn(1);
    std::complex<double> value;
    for (int k = 0; k < size; ++k) {
        value = k == 0 || k == (size + 1) / 2 ? turn(k) : value * step;
        ramp[k] = Complex(value);
    }
}

}  // namespace ptycho::cpu
