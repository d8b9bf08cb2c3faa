#include "solver/waves.hpp"

#include <cmath>

#include "log/progress.hpp"
#include "solver/feed.hpp"
#include "solver/iterate.hpp"

namespace ptycho {
namespace {

/// The subsets of a wave, by rank.
std::span<const Subset> wave_of(const Job& job, const Plan& plan, int wave) {
    const auto rest = std::span(plan.subsets).subspan(static_cast<std::size_t>(wave) * job.world.size());
    return rest.first(std::min<std::size_t>(job.world.size(), rest.size()));
}

Loaded load_wave(const Job& job, std::span<const Subset> subsets, FrameList Subset::*frames) {
    std::vector<std::span<const std::uint32_t>> lists;
    for (const Subset& subset : subsets) lists.emplace_back(subset.*frames);
    return load_frames(job, lists);
}

Region region_of(const Job& job, const FrameList& frames) {
    return Bounds(job.scan.positions_px, frames).covered(job.scan.geometry.frame);
}

Solution solve(const Job& job, Loaded& loaded, const Probe& first_probe, const Pulse& pulse) {
    Stages& stages = *loaded.stages;
    const auto& steps = job.config.solver.steps;
    const double total = total_iterations(steps);
    stages.set_model({Image<Complex>(loaded.layout.object.shape, 1), first_probe});
    const double counts = std::max(loaded.counts, 1e-30);  // a subset's frames may all be blank and ignored
    Solution solution;
    solution.error = iterate(stages, steps, job.config.probe.update, [&](int done) { pulse(done / total); });
    for (double& error : solution.error) error /= counts;
    solution.misfit = model_residual(stages) / counts;
    if (!std::isfinite(solution.misfit))
        throw RunError("the solve on rank ", job.world.rank(), " went non-finite by iteration ", solution.error.size(),
                       "; mask any hot pixels, and check probe.defocus_m and the positions");
    solution.tile = {loaded.layout.object, stages.model(), stages.illumination()};
    return solution;
}

/// Visits the parts of a solution that travel, in one order for sender and receiver.
template <class Transfer>
void transfer(Solution& solution, Transfer move) {
    move(solution.tile.model.object.values);
    for (auto& mode : solution.tile.model.probe) move(mode.values);
    move(solution.tile.illumination.values);
    move(solution.error);
}

Solution receive(const Job& job, const Subset& subset) {
    const Region region = region_of(job, subset.frames);
    const Probe probe(job.wave().modes, Image<Complex>(job.scan.geometry.frame));
    Solution solution{{region, {Image<Complex>(region.shape), probe}, Image<float>(region.shape)}, {}};
    transfer(solution, [&](auto& values) { job.world.receive(values, subset.rank); });
    return solution;
}

}  // namespace

Plan share_plan(const Job& job) {
    const Communicator& world = job.world;
    Plan plan;
    world.on_root([&] {
        plan = make_plan(job.wave(), job.scan.positions_px, budgets(job.devices.ranks), plan_settings(job.config));
    });
    std::size_t count = plan.subsets.size();
    world.broadcast(count);
    world.broadcast(plan.most_frames);
    plan.subsets.resize(count);
    for (Subset& subset : plan.subsets) {
        world.broadcast(subset.own);
        world.broadcast(subset.frames);
        world.broadcast(subset.rank);
        world.broadcast(subset.wave);
        world.broadcast(subset.device_bytes);
    }
    return plan;
}

std::vector<Solution> solve_subsets(const Job& job, const Plan& plan, const Probe& first_probe) {
    const Communicator& world = job.world;
    std::vector<Solution> solutions;
    Progress progress;
    for (int wave = 0; wave < plan.waves(); ++wave) {
        const auto subsets = wave_of(job, plan, wave);
        const auto watch = [&](double sum) {
            if (world.is_root())
                progress.show(cat("solving wave ", wave + 1, " of ", plan.waves()),
                              (wave + sum / static_cast<double>(subsets.size())) / plan.waves());
        };
        Solution mine;
        Loaded loaded = load_wave(job, subsets, &Subset::frames);
        world.together(
            [&](const Pulse& pulse) {
                if (loaded.stages) mine = solve(job, loaded, first_probe, pulse);
                loaded.stages.reset();
            },
            watch);

        const auto misfits = world.all_gather(mine.misfit);
        if (world.is_root()) {
            solutions.push_back(std::move(mine));
            for (const Subset& subset : subsets.subspan(1)) {
                solutions.push_back(receive(job, subset));
                solutions.back().misfit = misfits[subset.rank];
            }
        } else if (world.rank() < std::ssize(subsets)) {
            transfer(mine, [&](const auto& values) { world.send(values, 0); });
        }
    }
    return solutions;
}

double whole_misfit(const Job& job, const Plan& plan, const Model& whole) {
    const Communicator& world = job.world;
    Model part{{}, whole.probe};
    part.probe.resize(job.wave().modes, Image<Complex>(job.scan.geometry.frame));
    for (auto& mode : part.probe) world.broadcast(mode.values);
    double residual = 0;
    double counts = 0;
    for (int wave = 0; wave < plan.waves(); ++wave) {
        const auto subsets = wave_of(job, plan, wave);
        const Loaded loaded = load_wave(job, subsets, &Subset::own);
        if (world.is_root()) {
            for (const Subset& subset : subsets.subspan(1))
                world.send(cropped(whole.object, region_of(job, subset.own)).values, subset.rank);
            part.object = cropped(whole.object, loaded.layout.object);
        } else if (loaded.stages) {
            part.object.shape = loaded.layout.object.shape;
            world.receive(part.object.values, 0);
        }
        double mine = 0;
        world.together([&] {
            if (!loaded.stages) return;
            loaded.stages->set_model(part);
            mine = model_residual(*loaded.stages);
        });
        // Added subset by subset, so that the sums do not depend on the number of ranks.
        for (const double one : world.all_gather(mine)) residual += one;
        for (const double one : world.all_gather(loaded.counts)) counts += one;
    }
    return residual / counts;
}

}  // namespace ptycho
