#include "model/sweep.hpp"

namespace ptycho {

void sweep_exit_waves(WaveOperators& operators, const ForwardModel& model, WaveUpdate update) {
    if (model.subpixel) operators.form_probes();
    operators.transmit(update);
    const int slices = update.stores ? 1 : model.slices;
    for (int slice = 1; slice < slices; ++slice) {
        operators.change_slice(Direction::forward);
        operators.transmit(update);
    }
    operators.propagate(Direction::forward);
    operators.project(update);
    operators.propagate(Direction::inverse);
    for (int slice = slices - 1; slice >= 0; --slice) {
        operators.finish(update);
        if (update.fit_shifts) operators.add_shift_sums(slice < slices - 1);
        if (slice == 0) break;
        operators.transmit_back(false);
        operators.change_slice(Direction::inverse);
    }
    if (!update.corrects_probe) return;
    if (!model.subpixel) return operators.correlate(false);
    operators.transmit_back(false);
    operators.add_probe_sums(true);
}

void sweep_probe(WaveOperators& operators, const ForwardModel& model) {
    if (!model.subpixel) return operators.correlate(true);
    operators.form_probes();
    operators.transmit_back(true);
    operators.add_probe_sums(false);
}

}  // namespace ptycho
