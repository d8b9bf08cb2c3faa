#include "solver/coupled_solve.hpp"

#include <algorithm>
#include <numeric>

#include "core/packing.hpp"
#include "cpu/host.hpp"
#include "log/log.hpp"
#include "log/progress.hpp"
#include "parallel/rank_coupling.hpp"
#include "partition/coupled_plan.hpp"
#include "solver/coupled_saves.hpp"
#include "solver/feed.hpp"
#include "solver/room.hpp"
#include "solver/whole.hpp"
#include "stitch/modes.hpp"

namespace ptycho {
namespace {

/// A rank's frames in the order of its layout: first those whose windows can touch a neighbour's pixels.
struct Part {
    FrameList frames;
    std::size_t at_border = 0;

    Part(const Job& job, FrameList own, const std::vector<Neighbour>& neighbours) : frames(std::move(own)) {
        const auto touches = [&](std::uint32_t j) {
            const Region reach = region_of(job.wave(), job.scan.positions_px, {&j, 1});
            return std::ranges::any_of(
                neighbours, [&](const Neighbour& other) { return intersection(reach, other.region).shape.size() > 0; });
        };
        at_border = std::ranges::stable_partition(frames, touches).begin() - frames.begin();
    }
};

class CoupledSolve {
public:
    CoupledSolve(const Job& job, const Plan& plan, Outcome& outcome)
        : job_(job), world_(job.world), plan_(plan), outcome_(outcome) {
        const auto neighbours = find_neighbours(plan, job.wave(), job.scan.positions_px);
        for (const Subset& subset : plan.subsets) parts_.emplace_back(job, subset.own, neighbours[subset.rank]);
        layout_ = lay_out(job.wave(), job.scan.positions_px, mine().frames);
        layout_.streamed = plan.subsets[world_.rank()].streamed;
        std::vector<RankCoupling::Link> links;
        for (const auto& [rank, shared] : neighbours[world_.rank()]) {
            layout_.border.regions.push_back(
                {shared.row - layout_.object.row, shared.column - layout_.object.column, shared.shape});
            links.push_back({rank, 3 * shared.shape.size()});
        }
        coupling_ = std::make_unique<RankCoupling>(world_, links);
        layout_.border.frames = mine().at_border;
        layout_.border.coupling = coupling_.get();
    }

    void run(const Start& start) {
        const Recipe recipe = main_recipe(job_.config, job_.scan.geometry.pixel_m);
        const Stopwatch watch;
        Usage& usage = outcome_.usage;
        Solution solution = load_and_solve(start, recipe);
        usage.elapsed_s = watch.elapsed_s();
        usage.busy_s = usage.elapsed_s - usage.reading_s - coupling_->waited_s();
        outcome_.first_usages = world_.all_gather(usage);
        outcome_.clock("solve");
        record(solution);
        gather(std::move(solution));
        outcome_.clock("stitch");
    }

private:
    [[nodiscard]] const Part& mine() const { return parts_[world_.rank()]; }

    [[nodiscard]] Image<Complex> own_first_object(const Start& start) const {
        Image<Complex> own(layout_.object.shape, 1);
        for (int rank = 0; rank < world_.size() && !job_.config.object.file.empty(); ++rank) {
            Image<Complex> part;
            world_.on_root(
                [&] { part = start.object(region_of(job_.wave(), job_.scan.positions_px, parts_[rank].frames)); });
            if (world_.is_root() && rank > 0) world_.send(part.values, rank);
            if (world_.rank() == rank && rank > 0) world_.receive(part.values, 0);
            if (world_.rank() == rank) own.values = std::move(part.values);
        }
        return own;
    }

    Solution load_and_solve(const Start& start, const Recipe& recipe) {
        const Stopwatch watch;
        Seed seed{own_first_object(start), start.probe, {}};
        if (recipe.update_probe) keep_within_support(seed.probe, recipe.limits);
        std::vector<std::span<const std::uint32_t>> frames;
        frames.reserve(parts_.size());
        for (const Part& part : parts_) frames.emplace_back(part.frames);
        std::unique_ptr<Stages> stages;
        std::unique_ptr<Solve> solve;
        try {
            Loaded loaded = load_frames(job_, frames, layout_);
            stages = std::move(loaded.stages);
            world_.together([&] {
                solve = std::make_unique<Solve>(job_, recipe, layout_, *stages, mine().frames, loaded.sums.quality(),
                                                std::move(seed));
            });
        } catch (const JobError& error) {
            outcome_.usage.out_of_memory = error.status() == ExitStatus::no_device;
            throw;
        }
        CoupledSaves saves(job_, *solve);
        outcome_.usage.reading_s = watch.elapsed_s();
        iterate_with_all(*solve, saves);
        return solve->solution();
    }

    void iterate_with_all(Solve& solve, CoupledSaves& saves) {
        const int before = solve.done();
        Progress progress;
        solve.run([&] {
            if (world_.is_root()) progress.show("solving", solve.progress());
            saves.after_iteration();
        });
        for (const std::size_t bytes : world_.all_gather(coupling_->sent_bytes())) outcome_.exchanged_bytes += bytes;
        outcome_.exchanged_bytes /= std::max(solve.done() - before, 1);
    }

    /// Every subset gets the error of the whole.
    void record(Solution& solution) {
        const auto qualities = world_.all_gather(solution.quality);
        for (const Quality& quality : qualities) outcome_.quality += quality;
        for (double& error : solution.error) error /= std::max(outcome_.quality.counts, 1e-30);
        for (const Quality& quality : qualities) outcome_.subsets.push_back({solution.error, quality});
        world_.on_root([&] { outcome_.require_finite("the solve", {solution.error, outcome_.quality}); });
    }

    void gather(Solution solution) {
        if (!world_.is_root()) {
            Packer packer;
            serialise(packer, solution);
            world_.send(packer.bytes, 0);
            return world_.on_root([] {});
        }
        int next = 1;
        const auto tile_of = [&](std::size_t rank) {
            if (rank == 0) return std::move(solution.tile);
            std::vector<std::byte> bytes;
            world_.receive(bytes, next++);
            Unpacker unpacker(bytes);
            Solution other;
            serialise(unpacker, other);
            return std::move(other.tile);
        };
        std::exception_ptr failure;
        try {
            TileStore tiles(world_.size(), tile_room(job_));
            for (std::size_t rank = 0; rank < tiles.size(); ++rank) tiles.put(rank, tile_of(rank));
            join_agreeing(job_, std::move(tiles), outcome_);
        } catch (...) {
            failure = std::current_exception();
        }
        while (next < world_.size()) tile_of(next);  // after a failure, so that no rank is left sending
        world_.on_root([&] {
            if (failure) std::rethrow_exception(failure);
        });
    }

    const Job& job_;
    const Communicator& world_;
    const Plan& plan_;
    Outcome& outcome_;
    std::vector<Part> parts_;  ///< by rank
    Layout layout_;
    std::unique_ptr<RankCoupling> coupling_;
};

}  // namespace

void require_host_memory(const Job& job, const Plan& plan) {
    const Subset& mine = plan.subsets[job.world.rank()];
    std::size_t bytes = job.devices.ranks[mine.rank].on_host ? mine.device_bytes : 0;
    if (mine.streamed) bytes += streamed_bytes(job.wave(), mine.frames.size());
    const auto on_node = job.world.node().all_gather(bytes);
    bytes = std::accumulate(on_node.begin(), on_node.end(), std::size_t{0});
    job.world.together([&] {
        if (const std::size_t available = cpu::available_memory_bytes(); bytes > available)
            throw DeviceError("the node of rank ", mine.rank, " needs ", bytes_text(bytes),
                              " of host memory for its frames of a coupled solve, but has ", bytes_text(available),
                              "; use more nodes, or set partition.mode=stitch, which will fit");
    });
}

void solve_coupled(const Job& job, const Plan& plan, const Start& start, Outcome& outcome) {
    if (const auto streamed = std::ranges::count(plan.subsets, true, &Subset::streamed);
        streamed > 0 && job.world.is_root())
        log::info(cat("on ", streamed, " of the ranks the frames exceed the device, and stream through it"));
    CoupledSolve(job, plan, outcome).run(start);
}

}  // namespace ptycho
