#include "distributed/root_service.hpp"

#include <algorithm>
#include <numeric>

#include "core/archive.hpp"

namespace ptycho {
namespace {

enum class Topic { seed, frames, result, thumbnail, progress };

template <class... Parts>
Packer packed(const Parts&... parts) {
    Packer packer;
    packer(parts...);
    return packer;
}

}  // namespace

RootService::RootService(const Job& job, const Plan& plan, const Round& round)
    : job_(job),
      plan_(plan),
      round_(round),
      switchboard_(job.world, [this](int rank, auto question) { return answer(rank, question); }),
      progress_(job.world.size()) {
    std::vector<int> taken(job.world.size());
    for (const auto k : round.subsets) waves_ = std::max(waves_, ++taken[plan.subsets[k].rank]);
}

SubsetStart RootService::seed(std::uint32_t subset) {
    if (job_.world.is_root()) return round_.seed(round_.frames_of(plan_.subsets[subset]));
    const auto bytes = switchboard_.ask(packed(Topic::seed, subset).bytes);
    Unpacker unpacker(bytes);
    SubsetStart seed;
    serialise(unpacker, seed);
    return seed;
}

std::vector<float> RootService::read(std::span<const std::uint32_t> frames, int threads) {
    if (job_.scan.reader) return job_.read(frames, threads);
    const auto bytes = switchboard_.ask(packed(Topic::frames, FrameList(frames.begin(), frames.end())).bytes);
    std::vector<float> counts;
    Unpacker{bytes}(counts);
    return counts;
}

void RootService::deliver(std::uint32_t subset, SubsetResult result) {
    if (job_.world.is_root()) return round_.keep(subset, std::move(result));
    Packer packer = packed(Topic::result, subset);
    serialise(packer, result);
    switchboard_.ask(packer.bytes);
}

void RootService::show(std::uint32_t subset, Thumbnail thumbnail) {
    if (job_.world.is_root()) return round_.picture.put(subset, std::move(thumbnail));
    Packer packer = packed(Topic::thumbnail, subset);
    serialise(packer, thumbnail);
    switchboard_.ask(packer.bytes);
}

void RootService::report(double progress) {
    if (job_.world.is_root()) return note_progress(0, progress);
    switchboard_.ask(packed(Topic::progress, progress).bytes);
}

Switchboard::Bytes RootService::answer(int rank, std::span<const std::byte> question) {
    Unpacker in(question);
    Packer out;
    const auto topic = in.next<Topic>();
    if (topic == Topic::seed) {
        SubsetStart made = seed(in.next<std::uint32_t>());
        serialise(out, made);
    } else if (topic == Topic::frames) {
        out(job_.read(in.next<FrameList>()));
    } else if (topic == Topic::result) {
        const auto subset = in.next<std::uint32_t>();
        SubsetResult result;
        serialise(in, result);
        deliver(subset, std::move(result));
    } else if (topic == Topic::thumbnail) {
        const auto subset = in.next<std::uint32_t>();
        Thumbnail thumbnail;
        serialise(in, thumbnail);
        show(subset, std::move(thumbnail));
    } else {
        note_progress(rank, in.next<double>());
    }
    return std::move(out.bytes);
}

void RootService::note_progress(int rank, double progress) {
    progress_[rank] = progress;
    const double share =
        std::accumulate(progress_.begin(), progress_.end(), 0.0) / static_cast<double>(round_.subsets.size());
    display_.show(
        cat(round_.activity, " wave ", std::min(static_cast<int>(share * waves_) + 1, waves_), " of ", waves_), share);
    round_.picture.refresh(round_.activity, share);
}

}  // namespace ptycho
