#include "distributed/waves.hpp"

#include <algorithm>

#include "checkpoint/subset_results.hpp"
#include "core/host.hpp"
#include "core/archive.hpp"
#include "core/trace.hpp"
#include "distributed/device_thread.hpp"
#include "distributed/root_service.hpp"
#include "job/frame_source.hpp"
#include "log/log.hpp"
#include "parallel/stop.hpp"
#include "partition/coupled_plan.hpp"

namespace ptycho {
namespace {

/// A rank's reading and talking in one round, while its DeviceThread works.
class Feeder {
public:
    Feeder(const Job& job, const Plan& plan, const Round& round, RootService& root, Usage& usage, int ranks_on_node)
        : job_(job),
          round_(round),
          root_(root),
          usage_(usage),
          on_host_(job.devices.ranks[job.world.rank()].on_host),
          sums_(pixels()) {
        std::size_t longest = 1;
        for (const auto k : round.subsets) {
            if (plan.subsets[k].rank != job.world.rank()) continue;
            tasks_.push_back({k, &round.frames_of(plan.subsets[k])});
            longest = std::max(longest, tasks_.back().frames->size());
        }
        block_frames_ = std::min(frames_per_block(job), divide_up<std::size_t>(longest, 4));
        // Frames that find no room on the device wait in the host's memory, if that is not the same.
        if (!on_host_)
            unmade_blocks_ += available_memory_bytes() / 4 / ranks_on_node / (block_frames_ * pixels() * sizeof(float));
        device_.emplace(job, round, tasks_, usage);
    }

    void run() {
        DeviceThread& solver = device_.value();
        for (Stopwatch since_report; delivered_ < tasks_.size();) {
            const bool stopped = solver.stopped();
            if (auto result = solver.take_result())
                deliver(tasks_[delivered_++].subset, std::move(*result));
            else if (stopped)
                return;
            if (auto seen = solver.take_thumbnail()) root_.show(seen->first, std::move(seen->second));
            const bool served = root_.serve();
            if (!feed(solver) && !served && delivered_ < tasks_.size()) solver.wait();
            if (since_report.elapsed_s() < 0.2 && delivered_ < tasks_.size()) continue;
            since_report = {};
            root_.report(solver.progress());
        }
    }

private:
    [[nodiscard]] std::size_t pixels() const { return job_.scan.geometry.frame.size(); }

    void deliver(std::uint32_t subset, SubsetResult result) {
        root_.deliver(subset, std::move(result));
        checkpoint::States(job_.checkpoint, solve_name(round_.name, subset)).remove();
    }

    /// Does one piece of the work, if there is any: at most one subset is read ahead.
    bool feed(DeviceThread& solver) {
        if (launched_ == tasks_.size() || launched_ > delivered_ + 1 || stop::requested()) return false;
        const auto frames = block_of(std::span(*tasks_[launched_].frames), first_, block_frames_);
        if (frames.empty()) {
            solver.put(DeviceThread::Launch{root_.seed(tasks_[launched_++].subset),
                                            std::exchange(sums_, FrameSums(pixels())).misfit_sums()});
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
        const int threads = on_host_ && solver.solving() ? 1 : job_.devices.budget.threads;
        const std::span amplitudes(memory->get(), frames.size() * pixels());
        to_amplitudes(job_.scan.geometry.frame, root_.read(frames, threads), amplitudes, threads);
        sums_.add(amplitudes, threads);
        solver.put(DeviceThread::Block{first_, amplitudes.size(), std::move(*memory)});
        first_ += frames.size();
        usage_.reading_s += watch.elapsed_s();
        return true;
    }

    const Job& job_;
    const Round& round_;
    RootService& root_;
    Usage& usage_;
    bool on_host_;
    std::vector<DeviceThread::Task> tasks_;
    std::size_t block_frames_ = 1;
    std::size_t unmade_blocks_ = 2;
    std::size_t launched_ = 0;
    std::size_t delivered_ = 0;
    std::size_t first_ = 0;
    FrameSums sums_;
    std::optional<DeviceThread> device_;
};

/// Gives the round the answers that the checkpoint has, and leaves it the other subsets. For rank 0.
void replay(const Job& job, Round& round) {
    const std::size_t all = round.subsets.size();
    const std::size_t found = std::erase_if(round.subsets, [&](std::uint32_t k) {
        std::optional<SubsetResult> answer = load_subset_result(job.checkpoint, solve_name(round.name, k));
        if (answer) round.keep(k, std::move(*answer));
        return answer.has_value();
    });
    if (found > 0) log::info(cat(round.activity, ": the checkpoint has ", found, " of ", all, " answers"));
}

}  // namespace

Plan share_plan(const Job& job) {
    Packer packer;
    job.world.on_root([&] {
        Plan made = (job.config.partition.coupled ? make_coupled_plan : make_plan)(
            job.model(), job.scan.positions_px, capacities(job.devices.ranks), plan_settings(job.config));
        serialise(packer, made);
    });
    job.world.broadcast(packer.bytes);
    Unpacker unpacker(packer.bytes);
    Plan plan;
    serialise(unpacker, plan);
    return plan;
}

void run_round(const Job& job, const Plan& plan, Round round, Usage& usage) {
    const Stopwatch watch;
    job.world.on_root([&] { replay(job, round); });
    job.world.broadcast(round.subsets);
    round.keep = [&, keep = round.keep](std::uint32_t k, SubsetResult result) {
        save_subset_result(job.checkpoint, solve_name(round.name, k), result);
        keep(k, std::move(result));
    };
    const int ranks_on_node = job.world.node().size();
    if (!round.subsets.empty()) {
        RootService root(job, plan, round);
        root.run([&] { Feeder(job, plan, round, root, usage, ranks_on_node).run(); });
        job.world.together(stop::obey);
    }
    usage.elapsed_s += watch.elapsed_s();
}

}  // namespace ptycho
