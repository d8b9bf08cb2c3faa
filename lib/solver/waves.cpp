#include "solver/waves.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "cpu/host.hpp"
#include "partition/coupled_plan.hpp"
#include "solver/desk.hpp"
#include "solver/feed.hpp"
#include "solver/solver_thread.hpp"

namespace ptycho {
namespace {

/// A rank's reading and talking in one round, while its SolverThread works.
class Feeder {
public:
    Feeder(const Job& job, const Plan& plan, const Round& round, Desk& desk, Usage& usage, int ranks_on_node)
        : job_(job),
          desk_(desk),
          usage_(usage),
          on_host_(job.devices.ranks[job.world.rank()].on_host),
          sums_(pixels()) {
        std::size_t longest = 1;
        for (const auto k : round.subsets) {
            if (plan.subsets[k].rank != job.world.rank()) continue;
            numbers_.push_back(k);
            frames_.push_back(&round.frames_of(plan.subsets[k]));
            longest = std::max(longest, frames_.back()->size());
        }
        block_frames_ = std::min(frames_per_block(job), divide_up<std::size_t>(longest, 4));
        // Frames that find no room on the device wait in the host's memory, if that is not the same.
        if (!on_host_)
            unmade_blocks_ +=
                cpu::available_memory_bytes() / 4 / ranks_on_node / (block_frames_ * pixels() * sizeof(float));
        solver_.emplace(job, round.recipe, frames_, usage);
    }

    void run() {
        SolverThread& solver = solver_.value();
        for (Stopwatch since_report; delivered_ < numbers_.size();) {
            if (auto solution = solver.take_solution()) desk_.deliver(numbers_[delivered_++], std::move(*solution));
            const bool served = desk_.serve();
            if (!feed(solver) && !served && delivered_ < numbers_.size()) solver.wait();
            if (since_report.elapsed_s() < 0.2 && delivered_ < numbers_.size()) continue;
            since_report = {};
            desk_.report(solver.progress());
        }
    }

private:
    [[nodiscard]] std::size_t pixels() const { return job_.scan.geometry.frame.size(); }

    /// Does one piece of the work, if there is any: at most one subset is read ahead.
    bool feed(SolverThread& solver) {
        if (launched_ == numbers_.size() || launched_ > delivered_ + 1) return false;
        const auto frames = block_of(std::span(*frames_[launched_]), first_, block_frames_);
        if (frames.empty()) {
            solver.put(SolverThread::Launch{desk_.seed(numbers_[launched_++]),
                                            std::exchange(sums_, FrameSums(pixels())).quality()});
            first_ = 0;
            return true;
        }
        std::optional<PinnedFloats> memory = solver.take_spare();
        if (!memory && unmade_blocks_ == 0) return false;
        if (!memory) {
            memory = job_.devices.backend->pinned(block_frames_ * pixels());
            --unmade_blocks_;
        }
        const TraceRange range("read frames");
        const Stopwatch watch;
        const int threads = on_host_ && solver.solving() ? 1 : job_.devices.allowance.threads;
        const std::span amplitudes(memory->get(), frames.size() * pixels());
        to_amplitudes(job_.scan.geometry.frame, desk_.read(frames, threads), amplitudes, threads);
        sums_.add(amplitudes, threads);
        solver.put(SolverThread::Block{first_, amplitudes.size(), std::move(*memory)});
        first_ += frames.size();
        usage_.reading_s += watch.elapsed_s();
        return true;
    }

    const Job& job_;
    Desk& desk_;
    Usage& usage_;
    bool on_host_;
    std::vector<std::uint32_t> numbers_;
    std::vector<const FrameList*> frames_;
    std::size_t block_frames_ = 1;
    std::size_t unmade_blocks_ = 2;
    std::size_t launched_ = 0;
    std::size_t delivered_ = 0;
    std::size_t first_ = 0;
    FrameSums sums_;
    std::optional<SolverThread> solver_;
};

}  // namespace

Plan share_plan(const Job& job) {
    const Communicator& world = job.world;
    Plan plan;
    world.on_root([&] {
        plan = (job.config.partition.coupled ? make_coupled_plan : make_plan)(
            job.wave(), job.scan.positions_px, budgets(job.devices.ranks), plan_settings(job.config));
    });
    std::size_t count = plan.subsets.size();
    world.broadcast(count);
    world.broadcast(plan.most_frames);
    world.broadcast(plan.tailored);
    plan.subsets.resize(count);
    for (Subset& subset : plan.subsets) {
        world.broadcast(subset.own);
        world.broadcast(subset.frames);
        world.broadcast(subset.rank);
        world.broadcast(subset.wave);
        world.broadcast(subset.device_bytes);
        world.broadcast(subset.streamed);
    }
    return plan;
}

void run_round(const Job& job, const Plan& plan, const Round& round, Usage& usage) {
    const Stopwatch watch;
    const int ranks_on_node = job.world.node().size();
    Desk desk(job, plan, round);
    desk.run([&] { Feeder(job, plan, round, desk, usage, ranks_on_node).run(); });
    usage.elapsed_s += watch.elapsed_s();
}

}  // namespace ptycho
