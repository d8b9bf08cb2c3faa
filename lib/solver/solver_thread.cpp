#include "solver/solver_thread.hpp"

#include <algorithm>
#include <chrono>
#include <new>

#include "backends/backends.hpp"
#include "core/stopwatch.hpp"
#include "core/trace.hpp"
#include "solver/iterate.hpp"

namespace ptycho {
namespace {

struct CalledOff {};

template <class T>
std::optional<T> take_first(std::deque<T>& items) {
    if (items.empty()) return std::nullopt;
    std::optional<T> first = std::move(items.front());
    items.pop_front();
    return first;
}

bool lacks_memory(const std::exception& error) {
    return dynamic_cast<const OutOfMemory*>(&error) != nullptr ||
           dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
}

}  // namespace

SolverThread::SolverThread(const Job& job, const Recipe& recipe, std::vector<const FrameList*> subsets, Usage& usage)
    : job_(job), recipe_(recipe), subsets_(std::move(subsets)), usage_(usage), thread_([this] { run(); }) {}

SolverThread::~SolverThread() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void SolverThread::put(std::variant<Block, Launch> item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
    changed_.notify_all();
}

std::optional<PinnedFloats> SolverThread::take_spare() {
    const std::scoped_lock lock(mutex_);
    return take_first(spares_);
}

std::optional<Solution> SolverThread::take_solution() {
    const std::scoped_lock lock(mutex_);
    if (solutions_.empty() && error_) std::rethrow_exception(error_);
    return take_first(solutions_);
}

void SolverThread::wait() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::milliseconds(3), [&] { return std::exchange(news_, false); });
}

void SolverThread::run() {
    try {
        for (std::size_t subset = 0; subset < subsets_.size(); ++subset) {
            store_blocks(subset, true);
            std::unique_lock lock(mutex_);
            Launch launch = std::get<Launch>(std::move(items_.front()));
            items_.pop_front();
            lock.unlock();
            Solution solution = solve(subset, std::move(launch));
            lock.lock();
            solutions_.push_back(std::move(solution));
            news_ = true;
            changed_.notify_all();
        }
    } catch (const CalledOff&) {
        return;
    } catch (const std::exception& error) {
        const std::scoped_lock lock(mutex_);
        usage_.out_of_memory = lacks_memory(error);
        error_ = std::current_exception();
    }
}

void SolverThread::store_blocks(std::size_t subset, bool patient) {
    for (std::unique_lock lock(mutex_);;) {
        changed_.wait(lock, [&] { return stopping_ || !patient || !items_.empty(); });
        if (stopping_) throw CalledOff{};
        if (items_.empty() || !std::holds_alternative<Block>(items_.front())) return;
        Block block = std::get<Block>(std::move(items_.front()));
        items_.pop_front();
        lock.unlock();
        const TraceRange range("copy frames");
        if (!filling_) filling_ = job_.devices.make_stages(layout_of(subset));
        filling_->set_amplitudes(block.first, {block.amplitudes.get(), block.values});
        lock.lock();
        spares_.push_back(std::move(block.amplitudes));
        news_ = true;
        changed_.notify_all();
    }
}

Solution SolverThread::solve(std::size_t subset, Launch launch) {
    const TraceRange range("solve subset");
    Stopwatch watch;
    solving_ = true;
    const std::unique_ptr<Stages> stages = std::move(filling_);
    const Layout layout = layout_of(subset);
    const FrameList& frames = *subsets_[subset];
    Seed& seed = launch.seed;
    if (seed.object.values.empty()) seed.object = Image<Complex>(layout.object.shape, 1);
    stages->set_model({std::move(seed.object), std::move(seed.probe)});
    std::optional<Refiner> refiner;
    if (layout.wave.margin > 0)
        refiner.emplace(layout, picked(job_.scan.positions_px, frames), std::move(seed.positions_px));

    Solution solution{{}, {}, launch.quality};
    const bool room = room_for_next(subset);
    solution.error = iterate(*stages, recipe_, refiner ? &*refiner : nullptr, [&](int done) {
        progress_ = static_cast<double>(subset) + 1.0 * done / recipe_.most_iterations();
        if (room) store_blocks(subset + 1, false);
        if (const std::scoped_lock lock(mutex_); stopping_) throw CalledOff{};
    });
    // A subset's frames may all be blank and ignored.
    for (double& error : solution.error) error /= std::max(solution.quality.counts, 1e-30);
    solution.quality.residual = model_residual(*stages);
    if (!recipe_.phases.empty())
        solution.tile = {layout.object,
                         stages->model(),
                         stages->illumination(),
                         frames,
                         refiner ? refiner->positions_px() : std::vector<Point>{},
                         solution.quality.evidence()};
    progress_ = static_cast<double>(subset + 1);
    solving_ = false;
    usage_.busy_s += watch.lap_s();
    return solution;
}

Layout SolverThread::layout_of(std::size_t subset) const {
    return lay_out(job_.wave(), job_.scan.positions_px, *subsets_[subset]);
}

bool SolverThread::room_for_next(std::size_t subset) const {
    if (subset + 1 == subsets_.size()) return false;
    const RankDevice& device = job_.devices.ranks[job_.world.rank()];
    const auto bytes = [&](std::size_t k) {
        return backends::footprint(device.backend, layout_of(k).size(), device.allowance);
    };
    return bytes(subset) + staged_bytes(job_.wave(), subsets_[subset + 1]->size(), bytes(subset + 1)) <=
           device.allowance.memory_bytes;
}

}  // namespace ptycho
