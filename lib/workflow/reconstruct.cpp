#include "workflow/reconstruct.hpp"

#include <cmath>

#include "checkpoint/restart.hpp"
#include "core/host.hpp"
#include "devices/fft_path.hpp"
#include "distributed/capacity.hpp"
#include "distributed/coupled.hpp"
#include "distributed/stitched.hpp"
#include "distributed/waves.hpp"
#include "log/log.hpp"
#include "optics/modes.hpp"
#include "output/result_file.hpp"
#include "parallel/stop.hpp"
#include "partition/scan_step.hpp"

namespace ptycho {
namespace {

void log_job(const Job& job) {
    const ScanGeometry& geometry = job.scan.geometry;
    log::info(cat(job.config.input.file.string(), ": ", job.scan.kept.size(), " frames of ", geometry.frame,
                  ", object pixel ", length_text(geometry.pixel_m.row)));
    for (const std::string& line : describe(job.devices.ranks)) log::info(line);
}

void log_plan(const Job& job, const Plan& plan) {
    log::info(job.config.partition.coupled
                  ? cat("one coupled solve, in which rank 0 has ", plan.subsets.front().frames.size(), " of the frames")
                  : describe(plan));
    if (const auto idle = job.world.size() - std::ranges::count(plan.subsets, 0, &Subset::wave); idle > 0)
        log::warning(cat(idle, " of the ", job.world.size(),
                         " ranks get no subset; fewer ranks with more threads would be as fast"));
}

/// A probe that has shrunk until its spots no longer overlap fits any frames well, with an object that means nothing.
void warn_of_small_probe(const Job& job, Outcome& outcome) {
    const Image<Complex> amplitude = total_amplitude(outcome.whole.probe);
    double squares = 0;
    for (const Complex value : amplitude.values) squares += std::pow(std::norm(value), 2.0);
    const double width_px = power(amplitude) / std::sqrt(squares);
    if (const double step_px = scan_step(job.scan.positions_px); width_px < step_px)
        outcome.warn(cat("the picture is not to be trusted: the probe is about ", rounded(width_px),
                         " pixels wide, so its spots hardly overlap at a step of ", rounded(step_px),
                         "; start from a wider one, with probe.defocus_m or probe.file"));
}

/// The flat object that any solve starts from leaves about the frames' spread, or a few times that with a poor probe.
void judge(const Job& job, Outcome& outcome) {
    const MisfitSums& misfit_sums = outcome.misfit_sums;
    const bool run_to_the_end = job.config.solver.steps.empty();
    const double most =
        run_to_the_end ? 1.5 * misfit_sums.spread : std::max(2 * misfit_sums.spread, misfit_sums.counts);
    constexpr const char* remedy =
        "check the first probe, the geometry and the axes (ptycho-dm orient), and any limits on probe and object";
    if (!(misfit_sums.residual <= most + 2 * misfit_sums.noise))
        outcome.give_up(cat("the solve diverged: its misfit is ", rounded(misfit_sums.misfit()),
                            ", where an empty sample has ", rounded(misfit_sums.spread / misfit_sums.counts), "; ",
                            remedy));
    if (misfit_sums.unexplained() > 0.25)
        outcome.warn(cat("the result leaves ", std::lround(100 * misfit_sums.unexplained()),
                         "% of the differences between the frames unexplained; ",
                         run_to_the_end ? "" : "run more iterations, or ", remedy));
}

Plan checked(Job& job, Plan plan, Outcome& outcome) {
    job.world.on_root([&] {
        log_plan(job, plan);
        job.room_for_states = require_capacity(job, plan, outcome);
    });
    job.world.broadcast(job.room_for_states);
    if (job.config.partition.coupled) require_host_memory(job, plan);
    outcome.clock("plan");
    return plan;
}

void settle_fft(Job& job, const Plan& plan, Outcome& outcome) {
    const std::size_t bytes = planned_bytes(plan, job.model(), job.world.rank(), job.devices.budget.memory_bytes);
    for (const std::string& warning : choose_fft(job, bytes))
        if (job.world.is_root()) outcome.warn(warning);
    outcome.clock("fft_trial");
}

/// Lowers the memory of each rank that has run out to below what the plan asked of it. Returns whether any had.
bool lower_memory(Job& job, const Plan& plan, Outcome& outcome) {
    const auto lacking = job.world.all_gather(std::exchange(outcome.usage.out_of_memory, false) ? 1 : 0);
    for (int rank = 0; rank < job.world.size(); ++rank) {
        if (lacking[rank] == 0) continue;
        std::size_t& bytes = job.devices.ranks[rank].budget.memory_bytes;
        bytes = planned_bytes(plan, job.model(), rank, bytes) / 4 * 3;
        if (job.world.is_root())
            outcome.warn(cat("rank ", rank, " ran out of memory; planning again for ", bytes_text(bytes),
                             ", which device.memory_limit would do from the start"));
    }
    job.devices.budget = job.devices.ranks[job.world.rank()].budget;
    return std::ranges::count(lacking, 1) > 0;
}

/// A run that carries on keeps its plan even if memory runs out, as another plan would lose the work.
void solve_and_save(Job& job, Plan plan, const Start& start, Restart& restart, Outcome& outcome) {
    const Communicator& world = job.world;
    for (int plans_left = outcome.resumed ? 1 : 6;; plan = checked(job, share_plan(job), outcome)) {
        if (!outcome.resumed) restart.begin(job, plan, start, outcome);
        try {
            (job.config.partition.coupled ? solve_coupled : solve_and_stitch)(job, plan, start, outcome);
            break;
        } catch (const JobError&) {
            if (--plans_left == 0 || !lower_memory(job, plan, outcome)) throw;
        }
    }
    outcome.peak_device_bytes = world.all_gather(job.devices.backend->ledger().peak_bytes());
    outcome.peak_host_bytes = world.all_gather(peak_resident_bytes());
    outcome.usages = world.all_gather(outcome.usage);
    world.on_root([&] {
        judge(job, outcome);
        warn_of_small_probe(job, outcome);
        save(job, plan, outcome,
             [&](const auto& temporary, const auto& summary) { restart.note_writing(temporary, summary); });
    });
}

}  // namespace

bool has_checkpoint(const Config& config) {
    const checkpoint::Folder folder(config);
    const auto is_there = [](const std::filesystem::path& file) {
        std::error_code absent;
        return std::filesystem::exists(file, absent);
    };
    return folder.has_plan() &&
           (config.output.overwrite || !is_there(config.output.file) || is_there(folder.writing()));
}

void reconstruct(const Communicator& world, const Config& given) {
    if (given.checkpoint.enabled) stop::listen(given.checkpoint.margin_s);
    Outcome outcome;
    Config config = given;
    Restart restart(world, config);
    Job job = open_job(world, config);
    world.on_root([&] { log_job(job); });
    const bool resuming = restart.matches(job);
    Plan plan = checked(job, resuming ? restart.saved_plan(job) : share_plan(job), outcome);
    settle_fft(job, plan, outcome);

    const Start start = resuming ? restart.resume(job, outcome) : find_start(job);
    outcome.defocus_m = start.defocus_m;
    outcome.clock("first_probe");

    try {
        solve_and_save(job, std::move(plan), start, restart, outcome);
    } catch (...) {
        restart.fail(current_error().status(), outcome);
        throw;
    }
    restart.succeed();
}

}  // namespace ptycho
