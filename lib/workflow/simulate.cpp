#include "workflow/simulate.hpp"

#include "core/text.hpp"
#include "io/pending_file.hpp"
#include "log/log.hpp"

namespace ptycho {

void write_simulated_scan(const SimulateOptions& options) {
    require_writable(options.output, options.overwrite, "pass --overwrite");
    PendingFile pending(options.output);
    const double defocus_m = simulate(options.simulation, pending.path());
    pending.commit(options.overwrite);
    log::info(cat("wrote ", options.output.string(), ": ", options.simulation.frames, " frames, defocus ",
                  rounded(defocus_m), " m"));
}

}  // namespace ptycho
