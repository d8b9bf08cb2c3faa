#include "start/defocus_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "log/log.hpp"
#include "log/progress.hpp"
#include "parallel/stop.hpp"
#include "partition/islands.hpp"
#include "partition/nearest.hpp"
#include "scan/mean_frame.hpp"
#include "solver/iterate.hpp"
#include "start/initial_probe.hpp"

namespace ptycho {
namespace {

constexpr std::size_t patch_frames = 100;
constexpr Step trial_step{Algorithm::ap, 30};
/// Trial spots are this share of the window apart in width, up to `widest` steps on either side of the focus.
constexpr double spot_step = 0.11;
constexpr int widest = 7;
constexpr int trials_per_search = 2 * widest + 1 + 8;  // at most

struct Fit {
    double defocus_m = 0;
    double misfit = 0;
    double against_mirror = 1;  ///< the misfit over that of the same spot on the other side of the focus

    [[nodiscard]] bool telling() const { return against_mirror < 0.85; }
};

/// Small spots overlap little, so they fit any data fairly well, on either side of the focus and in any orientation.
/// A fit that does depend on the side therefore wins over a somewhat lower one that does not.
std::size_t most_credible(const std::vector<Fit>& fits) {
    const auto score = [](const Fit& fit) { return fit.telling() ? fit.misfit / 1.5 : fit.misfit; };
    return std::ranges::min_element(fits, {}, score) - fits.begin();
}

/// Whole pixels and one mode tell the guesses apart, at a fraction of the cost.
ForwardModel trial_model(const Job& job) { return {job.scan.geometry.frame}; }

/// Frames around a place on its island, nearest first. Those of a dense scan are thinned, so that the patch spans a few
/// probes.
FrameList frames_around(const Job& job, Point place) {
    const auto& positions = job.scan.positions_px;
    const Islands islands(job.model(), positions);
    const std::uint32_t nearest = nearest_frames(positions, place, 1).front();
    const FrameList& island = *std::ranges::find_if(
        islands.frames(), [&](const FrameList& one) { return std::ranges::binary_search(one, nearest); });
    FrameList near = picked(island, nearest_frames(picked(positions, island), place, 200 * patch_frames));
    std::ranges::stable_sort(near, {}, [&](std::uint32_t j) { return (positions[j] - place).squared(); });
    FrameList patch;
    for (double apart = job.scan.geometry.frame.rows / 20.0; patch.size() < std::min(patch_frames, near.size());
         apart = apart > 0.5 ? apart / 2 : 0) {
        patch.clear();
        for (auto j = near.begin(); j != near.end() && patch.size() < patch_frames; ++j)
            if (std::ranges::none_of(patch,
                                     [&](auto k) { return (positions[*j] - positions[k]).squared() < apart * apart; }))
                patch.push_back(*j);
    }
    return patch;
}

/// The defocus at which the spot is as wide as the window, by geometrical optics.
double window_filling_defocus_m(const Image<float>& mean_frame, const ScanGeometry& geometry) {
    const Point centre = *centre_of_mass(mean_frame);
    const Point window_m{geometry.frame.rows * geometry.pixel_m.row, geometry.frame.columns * geometry.pixel_m.column};
    std::vector<std::pair<double, float>> by_radius;
    for_each_pixel(mean_frame.shape, [&](int r, int c) {
        by_radius.emplace_back(std::hypot((r - centre.row) / window_m.row, (c - centre.column) / window_m.column),
                               mean_frame(r, c));
    });
    std::ranges::sort(by_radius);
    // A disc has this share of its counts within the root of that share of its radius. The scattering further out
    // does not move that point much.
    constexpr double share = 0.8;
    double left = share * total_counts(mean_frame.values);
    const auto edge = std::ranges::find_if(by_radius, [&](const auto& pixel) { return (left -= pixel.second) <= 0; });
    const double width_m = std::min(window_m.row, window_m.column);
    const double radius_per_m = std::max(edge->first, 1 / width_m) / std::sqrt(share);
    return width_m / (2 * radius_per_m * geometry.wavelength_m);
}

class DefocusSearch {
public:
    DefocusSearch(const Job& job, const FrameSample& sample, int searches)
        : job_(job),
          sample_(sample),
          patch_(frames_around(job, sample.lively_px)),
          total_(searches * trials_per_search) {
        while (!fits()) patch_.pop_back();
        std::ranges::sort(patch_);
        job.world.together([&] {
            if (patch_.size() < std::min<std::size_t>(8, job.scan.kept.size()))
                throw DeviceError("the device memory is too small for trial solves; raise device.memory_limit, ",
                                  searches == 1 ? "set probe.defocus_m, " : "",
                                  "or make the frames smaller with input.crop");
        });
    }

    /// With the positions turned by `turn`: a coarse sweep, then two finer rounds around its best guesses.
    Fit best_defocus(Orientation turn) {
        const Loaded loaded = load(turn);
        const double step_m = spot_step * window_filling_defocus_m(sample_.mean_frame, job_.scan.geometry);
        std::vector<Fit> fits;
        for (int k = -widest; k <= widest; ++k) fits.push_back({k * step_m});
        run(loaded, fits);
        for (std::size_t i = 0; i < fits.size(); ++i)
            fits[i].against_mirror = fits[i].misfit / fits[fits.size() - 1 - i].misfit;
        // With large frames the true minimum is narrower than a step, and a near miss shows only against its mirror.
        std::vector<Fit> best{std::ranges::min(fits, {}, &Fit::misfit),
                              std::ranges::min(fits, {}, &Fit::against_mirror)};
        if (best[0].defocus_m == best[1].defocus_m) best.pop_back();
        for (const double reach_m : {step_m / 2, step_m / 4}) {
            fits.clear();
            for (const Fit& fit : best)
                for (const int side : {-1, 1}) fits.push_back({fit.defocus_m + side * reach_m});
            run(loaded, fits);
            for (std::size_t i = 0; i < fits.size(); ++i) {
                Fit& kept = best[i / 2];
                if (fits[i].misfit < kept.misfit) kept = {fits[i].defocus_m, fits[i].misfit, kept.against_mirror};
            }
        }
        done_ = divide_up(done_, trials_per_search) * trials_per_search;
        return best[most_credible(best)];
    }

    Fit best_side(Orientation turn, double defocus_m) {
        std::vector<Fit> fits{{defocus_m}, {-defocus_m}};
        run(load(turn), fits);
        return std::ranges::min(fits, {}, &Fit::misfit);
    }

    void end() const { progress_.end(); }

private:
    [[nodiscard]] Loaded load(Orientation turn) const {
        const int ranks = std::min(job_.world.size(), 2 * widest + 1);
        return load_frames(job_, std::vector<std::span<const std::uint32_t>>(ranks, patch_), layout(turn));
    }

    [[nodiscard]] Layout layout(Orientation turn) const {
        const Point pixel = job_.scan.geometry.pixel_m;
        std::vector<Point> positions;
        for (const auto j : patch_) {
            const Point at = job_.scan.positions_px[j];
            const Point turned_m = turn.apply({at.row * pixel.row, at.column * pixel.column});
            positions.push_back({turned_m.row / pixel.row, turned_m.column / pixel.column});
        }
        return lay_out(trial_model(job_), positions, first_frames(positions.size()));
    }

    [[nodiscard]] bool fits() const {
        const auto ranks = capacities(job_.devices.ranks);
        if (patch_.empty()) return true;
        if (patch_.size() > most_frames(trial_model(job_), ranks, job_.config.partition.memory_divisor)) return false;
        return std::ranges::all_of(
            ranks, [plain = layout({}).size(), transposed = layout({true}).size()](const RankCapacity& rank) {
                return std::max(rank.needs(plain), rank.needs(transposed)) <= rank.room(false);
            });
    }

    void run(const Loaded& loaded, std::vector<Fit>& fits) {
        const Communicator& world = job_.world;
        std::vector<double> mine(fits.size());
        const auto work = [&](const Pulse& pulse) {
            int finished = 0;
            for (std::size_t i = world.rank(); i < fits.size(); i += world.size(), ++finished) {
                Stages& stages = *loaded.stages;
                stages.set_estimate({Image<Complex>(loaded.layout.object.shape, 1),
                                     initial_probe(sample_.mean_frame, job_.scan.geometry, fits[i].defocus_m, 1)},
                                    false);
                IterationState state;
                iterate(stages, {{{trial_step}}, job_.config.probe.update}, {}, state, [&](int done) {
                    pulse(finished + 1.0 * done / trial_step.iterations);
                    stop::obey();
                });
                const double misfit = estimate_residual(stages) / loaded.sums.misfit_sums().counts;
                mine[i] = std::isfinite(misfit) ? misfit : std::numeric_limits<double>::max();
            }
        };
        world.together(work, [&](double sum) {
            if (world.is_root()) progress_.show("trial solves", (done_ + sum) / total_);
        });
        done_ += static_cast<int>(fits.size());
        const auto all = world.all_gather(mine);
        for (std::size_t i = 0; i < fits.size(); ++i) fits[i].misfit = all[i % all.size()][i];
    }

    const Job& job_;
    const FrameSample& sample_;
    FrameList patch_;
    Progress progress_;
    int total_;
    int done_ = 0;
};

}  // namespace

double find_defocus(const Job& job, const FrameSample& sample) {
    const Fit best = DefocusSearch(job, sample, 1).best_defocus({});
    if (job.world.is_root() && !best.telling())
        log::warning(
            "the trials hardly tell the two sides of the focus apart; unless the sample was in focus, check the axes "
            "with ptycho-dm orient, or set probe.defocus_m");
    if (job.world.is_root())
        log::info(
            cat("trials chose a defocus of ", rounded(best.defocus_m), " m, with a misfit of ", rounded(best.misfit)));
    return best.defocus_m;
}

std::vector<OrientationFit> rank_orientations(const Job& job, const FrameSample& sample) {
    const Orientation current = job.config.input.orientation;
    const auto changes = [&](const OrientationFit& fit) {
        const Orientation other = fit.orientation;
        return std::ranges::count(std::array{other.transpose != current.transpose, other.flip_rows != current.flip_rows,
                                             other.flip_columns != current.flip_columns},
                                  true);
    };
    // Turning the frames fits as well as turning the positions the other way, which needs no second preparation.
    constexpr std::array turns{Orientation{}, Orientation{false, true, false}, Orientation{true, false, false},
                               Orientation{true, true, false}};
    DefocusSearch trials(job, sample, turns.size());
    std::vector<Fit> best(turns.size());
    for (std::size_t k = 0; k < turns.size(); ++k) best[k] = trials.best_defocus(turns[k].inverse());
    const std::size_t winner = most_credible(best);

    std::vector<OrientationFit> fits;
    for (std::size_t k = 0; k < turns.size(); ++k) {
        // Only spots of one size can be compared fairly.
        const bool again = k != winner && best[winner].telling() && !best[k].telling();
        const Fit fit = again ? trials.best_side(turns[k].inverse(), best[winner].defocus_m) : best[k];
        const Orientation total = current.then(turns[k]);
        std::array pair{OrientationFit{total, fit.defocus_m, fit.misfit},
                        OrientationFit{total.then({false, true, true}), 0 - fit.defocus_m, fit.misfit}};
        std::ranges::stable_sort(pair, {}, changes);
        fits.insert(fits.end(), pair.begin(), pair.end());
    }
    trials.end();
    std::ranges::stable_sort(fits, {}, &OrientationFit::misfit);
    return fits;
}

}  // namespace ptycho
