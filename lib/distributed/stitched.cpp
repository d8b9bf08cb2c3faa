#include "distributed/stitched.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "checkpoint/subset_results.hpp"
#include "core/trace.hpp"
#include "distributed/capacity.hpp"
#include "distributed/live_preview.hpp"
#include "distributed/waves.hpp"
#include "distributed/whole.hpp"
#include "log/log.hpp"
#include "optics/modes.hpp"
#include "stitch/align.hpp"
#include "stitch/stitch.hpp"

namespace ptycho {
namespace {

using Numbers = std::vector<std::uint32_t>;

std::string subsets_text(const Numbers& subsets) {
    return cat(subsets.size() == 1 ? "subset " : "subsets ", join(block_of(std::span(subsets), 0, 20)),
               subsets.size() > 20 ? ", ..." : "");
}

/// The tiles and the common probe are on rank 0 alone.
class StitchedSolve {
public:
    StitchedSolve(const Job& job, const Plan& plan, const Start& start, Outcome& outcome)
        : job_(job),
          plan_(plan),
          start_(start),
          outcome_(outcome),
          all_(first_frames(plan.subsets.size())),
          constraints_(constraints_of(job.config, job.scan.geometry.pixel_m)),
          probe_(start.probe),
          room_(tile_capacity(job)),
          tiles_(plan.subsets.size(), room_),
          picture_(job) {
        outcome.whole = {};
        outcome.subsets.assign(plan.subsets.size(), {});
        if (job.config.probe.update) keep_within_support(probe_, constraints_);
    }

    void run() {
        const Config& config = job_.config;
        const Point pixel_m = job_.scan.geometry.pixel_m;
        Schedule schedule = main_schedule(config, pixel_m);
        solve_from_start(first_round, "solving", all_, schedule);
        outcome_.first_usages = job_.world.all_gather(outcome_.usage);
        if (all_.size() == 1) return job_.world.on_root([&] { take_only_tile(); });

        Numbers failed;
        job_.world.on_root([&] { failed = find_failures(); });
        job_.world.broadcast(failed);
        schedule.update_probe = false;
        if (!failed.empty()) solve_from_start("again", "solving again", failed, schedule);
        job_.world.on_root([&] { join_tiles(); });

        for (int round = 0; round < joint_rounds(config); ++round) {
            solve(cat("joint", round), "polishing", all_, joint_schedule(config, pixel_m), from_whole());
            job_.world.on_root([&] { join_tiles(); });
        }
        job_.world.on_root([&] {
            warn_of_failures();
            finish_whole(job_, outcome_);
        });
        // Added subset by subset, so that the sums do not depend on the number of ranks.
        std::vector<MisfitSums> parts(all_.size());
        const auto keep = [&](std::uint32_t k, const SubsetResult& one) { parts[k] = one.misfit_sums; };
        run_round(job_, plan_, {"misfit", "measuring", all_, {}, from_whole(), keep, picture_}, outcome_.usage);
        for (const MisfitSums& part : parts) outcome_.misfit_sums += part;
        outcome_.clock("misfit");
    }

private:
    void solve_from_start(const char* name, const char* activity, const Numbers& subsets, const Schedule& schedule) {
        const auto seed = [&](const FrameList& frames) {
            const Region region = region_of(job_.model(), job_.scan.positions_px, frames);
            return SubsetStart{start_.object ? start_.object(region) : Image<Complex>{}, probe_, {}};
        };
        for (const auto k : subsets) outcome_.subsets[k].error.clear();
        solve(name, activity, subsets, schedule, seed);
    }

    [[nodiscard]] std::function<SubsetStart(const FrameList&)> from_whole() const {
        return [this](const FrameList& frames) {
            const Mosaic& whole = outcome_.whole;
            return SubsetStart{whole.patch(region_of(job_.model(), job_.scan.positions_px, frames)).object, whole.probe,
                               whole.positions_px.empty() ? std::vector<Point>{} : picked(whole.positions_px, frames)};
        };
    }

    void solve(const std::string& name, const char* activity, const Numbers& subsets, const Schedule& schedule,
               const std::function<SubsetStart(const FrameList&)>& seed) {
        const auto keep = [&](std::uint32_t k, SubsetResult result) {
            SubsetOutcome& subset = outcome_.subsets[k];
            subset.error.insert(subset.error.end(), result.error.begin(), result.error.end());
            subset.misfit_sums = result.misfit_sums;
            picture_.put(k, picture_.thumbnail(result.tile));
            tiles_.put(k, std::move(result.tile));
        };
        run_round(job_, plan_, {name, activity, subsets, schedule, seed, keep, picture_}, outcome_.usage);
        outcome_.clock("solve");
    }

    void require_finite() {
        for (const auto k : all_) outcome_.require_finite(cat("the solve of subset ", k), outcome_.subsets[k]);
    }

    /// Those that explain their frames much worse than the rest do.
    [[nodiscard]] Numbers poor_fits() const {
        std::vector<double> shares;
        std::vector<double> weights;
        for (const SubsetOutcome& subset : outcome_.subsets) {
            shares.push_back(subset.misfit_sums.unexplained());
            weights.push_back(subset.misfit_sums.evidence());
        }
        const double most = 0.05 + 2 * weighted_median(shares, weights);
        Numbers poor = all_;
        std::erase_if(poor, [&](std::uint32_t k) { return shares[k] <= most; });
        return poor;
    }

    /// Returns the subsets whose probes are unlike it.
    Numbers agree_on_probe() {
        const Consensus consensus = common_probe(tiles_);
        probe_ = consensus.probe;
        keep_within_support(probe_, constraints_);
        Numbers unlike = all_;
        std::erase_if(unlike, [&](std::uint32_t k) { return consensus.distances[k] <= consensus.outlier_distance; });
        return unlike;
    }

    Numbers find_failures() {
        // With the probe fixed, or with no subset to take one from, a second solve would repeat the first.
        if (!job_.config.probe.update ||
            std::ranges::none_of(all_, [&](std::uint32_t k) { return tiles_[k].evidence > 0; }))
            return {};
        const Numbers poor = poor_fits();
        for (const auto k : poor) tiles_.drop_evidence(k);
        Numbers failed = agree_on_probe();
        for (const auto k : failed) outcome_.subsets[k].solved_again = true;
        if (!failed.empty())
            log::info(cat(subsets_text(failed),
                          " found no probe like the others', as on bare membrane; solving again with theirs"));
        return failed;
    }

    void warn_of_failures() {
        if (const Numbers poor = poor_fits(); !poor.empty())
            outcome_.warn(cat("the picture is not to be trusted in ", subsets_text(poor),
                              ", where it fits the frames much worse than elsewhere; look there for bad frames or "
                              "positions (ptycho-dm inspect --png draws the subsets)"));
    }

    void join_tiles() {
        const TraceRange range("stitch");
        require_finite();
        Stitched stitched = stitch(std::exchange(tiles_, TileStore(all_.size(), room_)), probe_);
        outcome_.whole = std::move(stitched.whole);
        outcome_.overlaps = std::move(stitched.overlaps);
        outcome_.clock("stitch");
    }

    /// One subset's own misfit is already that of the whole, and spares reading the frames again.
    void take_only_tile() {
        require_finite();
        outcome_.misfit_sums = outcome_.subsets.front().misfit_sums;
        join_agreeing(job_, std::move(tiles_), outcome_);
    }

    const Job& job_;
    const Plan& plan_;
    const Start& start_;
    Outcome& outcome_;
    Numbers all_;
    Constraints constraints_;
    Probe probe_;
    TileCapacity room_;
    TileStore tiles_;
    LivePreview picture_;
};

}  // namespace

void solve_and_stitch(const Job& job, const Plan& plan, const Start& start, Outcome& outcome) {
    StitchedSolve(job, plan, start, outcome).run();
}

}  // namespace ptycho
