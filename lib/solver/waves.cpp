#include "solver/waves.hpp"

#include <cmath>
#include <optional>

#include "core/packing.hpp"
#include "log/progress.hpp"
#include "solver/feed.hpp"
#include "solver/iterate.hpp"

namespace ptycho {
namespace {

/// For each wave and rank, a place in the round's list of subsets, if that rank has work.
using Schedule = std::vector<std::vector<std::optional<std::size_t>>>;

Schedule schedule(const Job& job, const Plan& plan, const Round& round) {
    Schedule waves;
    std::vector<std::size_t> taken(job.world.size());
    for (std::size_t place = 0; place < round.subsets.size(); ++place) {
        const int rank = plan.subsets[round.subsets[place]].rank;
        if (taken[rank] == waves.size()) waves.emplace_back(job.world.size());
        waves[taken[rank]++][rank] = place;
    }
    return waves;
}

Solution solve(const Job& job, const Recipe& recipe, const FrameList& frames, Loaded& loaded, Seed seed,
               const Pulse& pulse) {
    Stages& stages = *loaded.stages;
    const Layout& layout = loaded.layout;
    if (seed.object.values.empty()) seed.object = Image<Complex>(layout.object.shape, 1);
    stages.set_model({std::move(seed.object), std::move(seed.probe)});
    std::optional<Refiner> refiner;
    if (layout.wave.margin > 0)
        refiner.emplace(layout, picked(job.scan.positions_px, frames), std::move(seed.positions_px));

    Solution solution{{}, {}, loaded.sums.quality()};
    const double most = recipe.most_iterations();
    solution.error = iterate(stages, recipe, refiner ? &*refiner : nullptr, [&](int done) { pulse(done / most); });
    // A subset's frames may all be blank and ignored.
    for (double& error : solution.error) error /= std::max(solution.quality.counts, 1e-30);
    solution.quality.residual = model_residual(stages);
    if (recipe.phases.empty()) return solution;
    solution.tile = {layout.object,
                     stages.model(),
                     stages.illumination(),
                     frames,
                     refiner ? refiner->positions_px() : std::vector<Point>{},
                     solution.quality.evidence()};
    return solution;
}

template <class Archive>
void serialise(Archive& archive, Seed& seed) {
    archive(seed.object, seed.probe, seed.positions_px);
}

template <class Archive>
void serialise(Archive& archive, Solution& solution) {
    Tile& tile = solution.tile;
    archive(tile.region, tile.model.object, tile.model.probe, tile.illumination, tile.frames, tile.positions_px,
            tile.evidence, solution.error, solution.quality);
}

template <class Parcel>
void send_parcel(const Communicator& world, Parcel& parcel, int to) {
    Packer packer;
    serialise(packer, parcel);
    world.send(packer.bytes, to);
}

template <class Parcel>
Parcel receive_parcel(const Communicator& world, int from) {
    std::vector<std::byte> bytes;
    world.receive(bytes, from);
    Parcel parcel;
    Unpacker unpacker(bytes);
    serialise(unpacker, parcel);
    return parcel;
}

/// Rank 0 makes one seed at a time, and each rank with frames gets its own.
Seed deal_seeds(const Job& job, const Round& round, const std::vector<const FrameList*>& frames) {
    const Communicator& world = job.world;
    Seed mine;
    for (int rank = 0; rank < world.size(); ++rank) {
        if (frames[rank] == nullptr) continue;
        Seed seed;
        world.on_root([&] { seed = round.seed(*frames[rank]); });
        if (world.is_root() && rank > 0) send_parcel(world, seed, rank);
        if (world.rank() == rank) mine = rank > 0 ? receive_parcel<Seed>(world, 0) : std::move(seed);
    }
    return mine;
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

std::vector<Solution> run_round(const Job& job, const Plan& plan, const Round& round) {
    const Communicator& world = job.world;
    const Schedule waves = schedule(job, plan, round);
    std::vector<Solution> solutions(world.is_root() ? round.subsets.size() : 0);
    Progress progress;
    double finished = 0;
    for (std::size_t w = 0; w < waves.size(); ++w) {
        std::vector<const FrameList*> frames(world.size());
        std::vector<std::span<const std::uint32_t>> lists(world.size());
        for (int rank = 0; rank < world.size(); ++rank) {
            if (!waves[w][rank]) continue;
            const Subset& subset = plan.subsets[round.subsets[*waves[w][rank]]];
            frames[rank] = round.recipe.phases.empty() ? &subset.own : &subset.frames;
            lists[rank] = *frames[rank];
        }
        Seed seed = deal_seeds(job, round, frames);
        Loaded loaded = load_frames(job, lists);
        Solution mine;
        world.together(
            [&](const Pulse& pulse) {
                if (loaded.stages)
                    mine = solve(job, round.recipe, *frames[world.rank()], loaded, std::move(seed), pulse);
                loaded.stages.reset();
                pulse(frames[world.rank()] != nullptr ? 1 : 0);
            },
            [&](double sum) {
                if (world.is_root())
                    progress.show(cat(round.activity, " wave ", w + 1, " of ", waves.size()),
                                  (finished + sum) / static_cast<double>(round.subsets.size()));
            });

        for (int rank = 0; rank < world.size(); ++rank) {
            if (!waves[w][rank]) continue;
            ++finished;
            if (world.is_root())
                solutions[*waves[w][rank]] = rank > 0 ? receive_parcel<Solution>(world, rank) : std::exchange(mine, {});
            else if (world.rank() == rank)
                send_parcel(world, mine, 0);
        }
    }
    return solutions;
}

}  // namespace ptycho
