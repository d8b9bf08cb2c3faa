#include "model/sweep.hpp"

namespace ptycho {

void sweep_exit_waves(WaveOperators& operators, const ForwardModel& model, WaveUpdate update) {
    if (model.subpixel) operators.form_probes();
    operators.transmit(update);
    operators.propagate(Direction::forward);
    operators.project(update);
    operators.propagate(Direction::inverse);
    operators.finish(update);
    if (update.fit_shifts) operators.add_shift_sums();
}

void sweep_probe(WaveOperators& operators, const ForwardModel& model) {
    if (!model.subpixel) return operators.correlate();
    operators.form_probes();
    operators.transmit_back();
    operators.add_probe_sums();
}

}  // namespace ptycho
