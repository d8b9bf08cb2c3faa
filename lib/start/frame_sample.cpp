#include "start/frame_sample.hpp"

#include <cmath>

#include "core/random.hpp"
#include "log/log.hpp"
#include "partition/nearest.hpp"
#include "scan/mean_frame.hpp"

namespace ptycho {
namespace {

/// How unlike the mean a frame is.
double contrast(std::span<const float> counts, const Image<float>& mean) {
    double sum = 0;
    for (std::size_t i = 0; i < counts.size(); ++i)
        if (counts[i] >= 0) sum += std::pow(std::sqrt(counts[i]) - std::sqrt(mean.values[i]), 2);
    return sum;
}

/// Frames of bare membrane say nothing of the defocus, and are much like each other. If the scan's middle is like
/// that, trials move to a place whose frames differ more.
Point lively_position(const Job& job, const FrameList& sample) {
    std::vector<Point> places;
    for (const auto j : sample) places.push_back(job.scan.positions_px[j]);
    const Bounds bounds(places);
    const Point middle = places[nearest_frames(places, bounds.low + bounds.extent() * 0.5, 1).front()];

    // Neighbours are compared among themselves, as a uniform region may differ from the scan's mean.
    const auto liveliness = [&](Point place) {
        const auto counts = job.frames.read(nearest_frames(job.scan.positions_px, place, 6));
        MeanFrame local(job.scan.geometry.frame);
        local.add(counts);
        const Image<float> mean = local.mean();
        double sum = 0;
        for (std::size_t at = 0; at < counts.size(); at += mean.values.size())
            sum += contrast(std::span(counts).subspan(at, mean.values.size()), mean);
        return sum;
    };
    Point best = middle;
    double most = 4 * liveliness(middle);
    Random random(job.config.solver.seed);
    for (int candidate = 0; candidate < 24; ++candidate) {
        const Point place = places[random.below(places.size())];
        if (const double found = liveliness(place); found > most) {
            most = found;
            best = place;
        }
    }
    return best;
}

}  // namespace

FrameSample sample_frames(const Job& job, bool for_trials) {
    FrameSample found{Image<float>(job.scan.geometry.frame), {}};
    job.world.on_root([&] {
        const FrameList sample = evenly_spaced(job.scan.kept.size(), 128);
        MeanFrame mean(job.scan.geometry.frame);
        for (std::size_t first = 0; first < sample.size(); first += 8)
            mean.add(job.frames.read(block_of(std::span(sample), first, 8)));
        found.mean_frame = mean.mean();
        if (total_counts(found.mean_frame.values) == 0)
            throw InputError(job.config.input.file.string(),
                             ": the frames have no valid counts; check the mask and the crop");
        for (const std::string& warning : frame_warnings(found.mean_frame)) log::warning(warning);
        fill_holes(found.mean_frame);
        if (for_trials) found.lively_px = lively_position(job, sample);
    });
    job.world.broadcast(found.mean_frame.values);
    job.world.broadcast(found.lively_px);
    return found;
}

}  // namespace ptycho
