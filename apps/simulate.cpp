#include "commands.hpp"
#include "io/pending_file.hpp"
#include "log/log.hpp"

namespace ptycho::commands {

void simulate(const Communicator& world, const SimulateOptions& options) {
    world.on_root([&] {
        require_writable(options.output, options.overwrite, "pass --overwrite");
        PendingFile pending(options.output);
        const double defocus_m = ptycho::simulate(options.simulation, pending.path());
        pending.commit(options.overwrite);
        log::info(cat("wrote ", options.output.string(), ": ", options.simulation.frames, " frames, defocus ",
                      rounded(defocus_m), " m"));
    });
}

}  // namespace ptycho::commands
