#include "solver/reconstruct.hpp"

#include <cmath>

#include "core/stopwatch.hpp"
#include "log/log.hpp"
#include "solver/first_probe.hpp"
#include "solver/output.hpp"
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
}

Image<float> sampled_mean_frame(const Job& job) {
    MeanFrame mean(job.scan.geometry.frame);
    const std::size_t frames = job.scan.kept.size();
    const std::size_t samples = std::min<std::size_t>(frames, 128);
    for (std::size_t i = 0; i < samples; ++i)
        mean.add(job.read(FrameList{static_cast<std::uint32_t>(i * frames / samples)}));
    Image<float> frame = mean.mean();
    fill_holes(frame);
    return frame;
}

}  // namespace

void reconstruct(const Communicator& world, const Config& config) {
    Stopwatch watch;
    Outcome outcome;
    world.on_root([&] { require_output(config); });
    const Job job = open_job(world, config);
    const Plan plan = share_plan(job);
    if (world.is_root()) log_plan(job, plan);
    outcome.timings_s.emplace_back("plan", watch.lap_s());

    Probe probe;
    world.on_root([&] {
        if (!config.probe.defocus_m)
            throw InputError("probe.defocus_m is not set; give the distance from focus to sample");
        outcome.defocus_m = *config.probe.defocus_m;
        probe = first_probe(sampled_mean_frame(job), job.scan.geometry, outcome.defocus_m, config.probe.modes);
    });
    share_probe(job, probe);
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
