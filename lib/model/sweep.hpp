#pragma once

#include "model/stages.hpp"

namespace ptycho {

/// A back end's operators on the frames j in hand: one on the CPU, a batch on a GPU. Beside psi_j, they work on two
/// scratch arrays of the same shape, `probes` and `waves`. With whole pixels, `probes` is the shared probe.
class WaveOperators {
public:
    virtual ~WaveOperators() = default;

    /// Illumination: probes = P_j.
    virtual void form_probes() = 0;
    /// Its adjoint: the probe's upper sum += unshift(probes), and W += |O_j|^2.
    virtual void add_probe_sums() = 0;

    /// Sample: waves = probes O_j - d. The reflection shares this pass to save a trip through memory.
    virtual void transmit(WaveUpdate update) = 0;
    /// Completes psi_j from the waves that have come back, and applies the adjoint for the object: its sum +=
    /// conj(probes) psi_j, and the illumination += |probes|^2. As two passes, they cost the CPU 3% of an iteration.
    virtual void finish(WaveUpdate update) = 0;
    /// The adjoint for the probes: probes = conj(O_j) (psi_j - probes O_j).
    virtual void transmit_back() = 0;
    /// The last and add_probe_sums in one pass, for whole pixels: the upper sum += conj(O_j) psi_j, and W += |O_j|^2.
    virtual void correlate() = 0;
    /// Finds each frame's ShiftFit.
    virtual void add_shift_sums() = 0;

    /// Detector: takes the waves there, or back by the adjoint. Neither scales, as `project` does that for both.
    virtual void propagate(Direction direction) = 0;
    /// Applies Pi to the waves, and adds to the residual.
    virtual void project(WaveUpdate update) = 0;
};

/// The general path: the part of Stages::update_exit_waves, and of update_probe, that concerns the frames in hand.
void sweep_exit_waves(WaveOperators& operators, const ForwardModel& model, WaveUpdate update);
void sweep_probe(WaveOperators& operators, const ForwardModel& model);

}  // namespace ptycho
