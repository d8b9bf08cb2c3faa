#include "solver/reconstruct.hpp"

#include <cmath>

#include "core/stopwatch.hpp"
#include "cpu/host.hpp"
#include "log/log.hpp"
#include "solver/first_probe.hpp"
#include "solver/output.hpp"
#include "solver/trials.hpp"
#include "solver/waves.hpp"
#include "stitch/stitch.hpp"

namespace ptycho {
namespace {

void log_plan(const Job& job, const Plan& plan) {
    const ScanGeometry& geometry = job.scan.geometry;
    log::info(cat(job.config.input.file.string(), ": ", job.scan.kept.size(), " frames of ", geometry.frame,
                  ", object pixel ", length_text(geometry.pixel_m.row)));
    for (const std::string& line : describe(job.devices.ranks)) log::info(line);
    log::info(describe(plan));
    if (const auto idle = job.world.size() - std::ssize(plan.subsets); idle > 0)
        log::warning(cat(idle, " of the ", job.world.size(),
                         " ranks get no subset; fewer ranks with more threads would be as fast"));
}

/// Finding this out after the solve would lose it.
void require_room_to_stitch(const Job& job, const Plan& plan) {
    const Shape whole = Bounds(job.scan.positions_px).covered(job.scan.geometry.frame).shape;
    std::size_t bytes = 16 * whole.size();
    for (const Subset& subset : plan.subsets)
        bytes += 12 * Bounds(job.scan.positions_px, subset.frames).covered(job.scan.geometry.frame).shape.size() +
                 8 * job.wave().size();
    if (const std::size_t available = cpu::available_memory_bytes(); bytes > available)
        throw DeviceError("rank 0 needs ", bytes_text(bytes), " of host memory to stitch an object of ", whole,
                          ", but has ", bytes_text(available),
                          "; give the job more, crop the frames, or solve a part with input.range");
}

}  // namespace

void reconstruct(const Communicator& world, const Config& config) {
    Stopwatch watch;
    Outcome outcome;
    world.on_root([&] { require_output(config); });
    const Job job = open_job(world, config);
    const Plan plan = share_plan(job);
    world.on_root([&] {
        log_plan(job, plan);
        require_room_to_stitch(job, plan);
    });
    outcome.timings_s.emplace_back("plan", watch.lap_s());

    const Survey sample = survey(job);
    outcome.defocus_m = config.probe.defocus_m ? *config.probe.defocus_m : find_defocus(job, sample);
    const Probe probe = first_probe(sample.mean_frame, job.scan.geometry, outcome.defocus_m, job.wave().modes);
    outcome.timings_s.emplace_back("first_probe", watch.lap_s());

    outcome.solutions = solve_subsets(job, plan, probe);
    outcome.timings_s.emplace_back("solve", watch.lap_s());

    world.on_root([&] {
        std::vector<Tile> tiles;
        tiles.reserve(outcome.solutions.size());
        for (Solution& solution : outcome.solutions) tiles.push_back(std::move(solution.tile));
        outcome.whole = stitch(std::move(tiles), Bounds(job.scan.positions_px).covered(job.scan.geometry.frame).shape);
        outcome.misfit = outcome.solutions.front().misfit;
    });
    outcome.timings_s.emplace_back("stitch", watch.lap_s());

    // One subset's own misfit is already that of the whole, and spares reading the frames again.
    if (plan.subsets.size() > 1) outcome.misfit = whole_misfit(job, plan, outcome.whole.model);
    outcome.timings_s.emplace_back("misfit", watch.lap_s());

    outcome.peak_device_bytes = world.all_gather(job.devices.backend->ledger().peak_bytes());
    world.on_root([&] {
        if (!std::isfinite(outcome.misfit))
            throw RunError("the stitched object is not finite; check probe.defocus_m and the positions");
        save(job, plan, std::move(outcome));
    });
}

}  // namespace ptycho
