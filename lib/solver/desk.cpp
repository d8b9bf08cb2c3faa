#include "solver/desk.hpp"

#include <algorithm>
#include <numeric>

#include "core/packing.hpp"

namespace ptycho {
namespace {

enum class Topic { seed, frames, solution, glimpse, progress };

template <class... Parts>
Packer packed(const Parts&... parts) {
    Packer packer;
    packer(parts...);
    return packer;
}

}  // namespace

Desk::Desk(const Job& job, const Plan& plan, const Round& round)
    : job_(job),
      plan_(plan),
      round_(round),
      switchboard_(job.world, [this](int rank, auto question) { return answer(rank, question); }),
      progress_(job.world.size()) {
    std::vector<int> taken(job.world.size());
    for (const auto k : round.subsets) waves_ = std::max(waves_, ++taken[plan.subsets[k].rank]);
}

Seed Desk::seed(std::uint32_t subset) {
    if (job_.world.is_root()) return round_.seed(round_.frames_of(plan_.subsets[subset]));
    const auto bytes = switchboard_.ask(packed(Topic::seed, subset).bytes);
    Unpacker unpacker(bytes);
    Seed seed;
    serialise(unpacker, seed);
    return seed;
}

std::vector<float> Desk::read(std::span<const std::uint32_t> frames, int threads) {
    if (job_.scan.reader) return job_.read(frames, threads);
    const auto bytes = switchboard_.ask(packed(Topic::frames, FrameList(frames.begin(), frames.end())).bytes);
    std::vector<float> counts;
    Unpacker{bytes}(counts);
    return counts;
}

void Desk::deliver(std::uint32_t subset, Solution solution) {
    if (job_.world.is_root()) return round_.keep(subset, std::move(solution));
    Packer packer = packed(Topic::solution, subset);
    serialise(packer, solution);
    switchboard_.ask(packer.bytes);
}

void Desk::show(std::uint32_t subset, Glimpse glimpse) {
    if (job_.world.is_root()) return round_.picture.put(subset, std::move(glimpse));
    Packer packer = packed(Topic::glimpse, subset);
    serialise(packer, glimpse);
    switchboard_.ask(packer.bytes);
}

void Desk::report(double progress) {
    if (job_.world.is_root()) return note_progress(0, progress);
    switchboard_.ask(packed(Topic::progress, progress).bytes);
}

Switchboard::Bytes Desk::answer(int rank, std::span<const std::byte> question) {
    Unpacker in(question);
    Packer out;
    const auto topic = in.next<Topic>();
    if (topic == Topic::seed) {
        Seed made = seed(in.next<std::uint32_t>());
        serialise(out, made);
    } else if (topic == Topic::frames) {
        out(job_.read(in.next<FrameList>()));
    } else if (topic == Topic::solution) {
        const auto subset = in.next<std::uint32_t>();
        Solution solution;
        serialise(in, solution);
        deliver(subset, std::move(solution));
    } else if (topic == Topic::glimpse) {
        const auto subset = in.next<std::uint32_t>();
        Glimpse glimpse;
        serialise(in, glimpse);
        show(subset, std::move(glimpse));
    } else {
        note_progress(rank, in.next<double>());
    }
    return std::move(out.bytes);
}

void Desk::note_progress(int rank, double progress) {
    progress_[rank] = progress;
    const double share =
        std::accumulate(progress_.begin(), progress_.end(), 0.0) / static_cast<double>(round_.subsets.size());
    display_.show(
        cat(round_.activity, " wave ", std::min(static_cast<int>(share * waves_) + 1, waves_), " of ", waves_), share);
    round_.picture.refresh(round_.activity, share);
}

}  // namespace ptycho
