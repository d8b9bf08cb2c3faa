#include "partition/plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "partition/kmeans.hpp"
#include "partition/overlap.hpp"
#include "partition/scan_step.hpp"

namespace ptycho {
namespace {

/// With fewer frames of its own, a subset says too little about the probe to be worth solving.
constexpr std::size_t least_own_frames = 8;
/// A scan is cut into smaller subsets than this only for want of memory, and not to keep ranks busy.
constexpr std::size_t comfortable_own_frames = 48;

class Planner {
public:
    Planner(WaveForm wave, std::span<const Point> positions, std::span<const RankBudget> ranks,
            const PlanSettings& settings)
        : wave_(wave),
          positions_(positions),
          ranks_(ranks),
          settings_(settings),
          most_frames_(most_frames(wave, ranks, settings.memory_divisor)),
          most_subsets_(std::max<std::size_t>(1, positions.size() / least_own_frames)),
          // A frame that lies a given depth past the border is a little under half a step further from those inside.
          reach_(settings.overlap > 0 ? (settings.overlap + 0.4) * scan_step(positions) : 0) {}

    [[nodiscard]] Plan with_count(std::size_t count) const {
        if (count > most_subsets_)
            throw InputError("partition.subsets is ", count, ", but ", positions_.size(), " frames make at most ",
                             most_subsets_, " subsets; lower it, or set it to \"auto\"");
        Plan plan = cut(count);
        if (load(plan) > 1) throw DeviceError(shortfall(plan), "; raise partition.subsets, or set it to \"auto\"");
        return plan;
    }

    [[nodiscard]] Plan fewest() const {
        const std::size_t frames = positions_.size();
        const std::size_t needed = divide_up(frames, std::max<std::size_t>(most_frames_, 1));
        const std::size_t busy = std::clamp<std::size_t>(frames / comfortable_own_frames, 1, ranks_.size());
        for (std::size_t count = whole_waves(std::max(needed, busy));;) {
            Plan plan = cut(count);
            const double excess = load(plan);
            if (excess <= 1) return plan;
            if (count == most_subsets_)
                throw DeviceError("the device memory is too small even for the smallest subsets: ", shortfall(plan),
                                  "; use devices with more memory, raise device.memory_limit, or make the frames "
                                  "smaller");
            // Subsets shrink no faster than their number grows, so the counts in between cannot fit.
            const auto enough = static_cast<std::size_t>(static_cast<double>(count) * std::min(excess, 2.0));
            count = whole_waves(std::max(enough, count + 1));
        }
    }

private:
    /// Rounds up to a multiple of the ranks, unless the scan is too small for that.
    [[nodiscard]] std::size_t whole_waves(std::size_t count) const {
        const std::size_t filled = divide_up(count, ranks_.size()) * ranks_.size();
        return std::min(filled * comfortable_own_frames <= positions_.size() ? filled : count, most_subsets_);
    }

    [[nodiscard]] Plan cut(std::size_t count) const {
        auto own = equal_clusters(positions_, count, settings_.seed);
        auto frames = overlapping(positions_, own, reach_);
        Plan plan{{}, most_frames_};
        for (std::size_t k = 0; k < count; ++k) {
            const auto rank = static_cast<int>(k % ranks_.size());
            const Shape object = region_of(wave_, positions_, frames[k]).shape;
            const std::size_t bytes = ranks_[rank].footprint({wave_, frames[k].size(), object});
            plan.subsets.push_back(
                {std::move(own[k]), std::move(frames[k]), rank, static_cast<int>(k / ranks_.size()), bytes});
        }
        return plan;
    }

    [[nodiscard]] double memory_share(const Subset& subset) const {
        return static_cast<double>(subset.device_bytes) / static_cast<double>(ranks_[subset.rank].memory_bytes);
    }

    [[nodiscard]] const Subset& tightest(const Plan& plan) const {
        return *std::ranges::max_element(plan.subsets, {}, [&](const Subset& s) { return memory_share(s); });
    }

    /// Above 1 if the plan breaks the memory rule or overfills a device.
    [[nodiscard]] double load(const Plan& plan) const {
        const Subset& subset = tightest(plan);
        return std::max(memory_share(subset),
                        static_cast<double>(subset.frames.size()) / std::max(static_cast<double>(most_frames_), 0.5));
    }

    [[nodiscard]] std::string shortfall(const Plan& plan) const {
        const Subset& subset = tightest(plan);
        const std::string start =
            cat("each of ", plan.subsets.size(), " subsets holds ", subset.frames.size(), " frames");
        if (subset.frames.size() > most_frames_)
            return cat(start, ", but a rank's memory / ", settings_.memory_divisor, " holds ", most_frames_, " of ",
                       bytes_text(8 * wave_.size()));
        return cat(start, " and with its object needs up to ", bytes_text(subset.device_bytes), " of memory, but rank ",
                   subset.rank, " has ", bytes_text(ranks_[subset.rank].memory_bytes));
    }

    WaveForm wave_;
    std::span<const Point> positions_;
    std::span<const RankBudget> ranks_;
    PlanSettings settings_;
    std::size_t most_frames_;
    std::size_t most_subsets_;
    double reach_;
};

}  // namespace

std::size_t most_frames(WaveForm wave, std::span<const RankBudget> ranks, double memory_divisor) {
    const std::size_t memory = std::ranges::min_element(ranks, {}, &RankBudget::memory_bytes)->memory_bytes;
    return static_cast<std::size_t>(static_cast<double>(memory) / memory_divisor) / (8 * wave.size());
}

Plan make_plan(WaveForm wave, std::span<const Point> positions_px, std::span<const RankBudget> ranks,
               const PlanSettings& settings) {
    const Planner planner(wave, positions_px, ranks, settings);
    return settings.subsets ? planner.with_count(*settings.subsets) : planner.fewest();
}

std::string describe(const Plan& plan) {
    const std::size_t count = plan.subsets.size();
    return cat(count, count == 1 ? " subset of " : " subsets of ", plan.subsets.front().frames.size(), " frames in ",
               plan.waves(), plan.waves() == 1 ? " wave" : " waves", ", at up to ",
               bytes_text(std::ranges::max_element(plan.subsets, {}, &Subset::device_bytes)->device_bytes),
               " per device; the memory allows ", plan.most_frames, " frames");
}

}  // namespace ptycho
