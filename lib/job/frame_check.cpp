#include "job/frame_check.hpp"

#include <algorithm>

#include "log/log.hpp"
#include "log/progress.hpp"
#include "parallel/stop.hpp"

namespace ptycho {

void check_frames(const Job& job) {
    const Config::Input& input = job.config.input;
    FrameList mine;
    for (const Subset& subset : job.choices.plan.subsets)
        if ((input.read_on_root ? 0 : subset.rank) == job.world.rank() &&
            (subset.wave > 0 || input.ignore_blank_frames))
            mine.insert(mine.end(), subset.own.begin(), subset.own.end());
    std::ranges::sort(mine);

    const std::size_t pixels = job.model().frame.size();
    FrameList blank;
    Progress progress;
    job.world.together(
        [&](const Pulse& pulse) {
            for (std::size_t first = 0; first < mine.size(); first += job.frames.frames_per_block()) {
                const auto frames = block_of(std::span(mine), first, job.frames.frames_per_block());
                const std::vector<float> counts = job.frames.read(frames);
                for (std::size_t j = 0; j < frames.size(); ++j)
                    if (std::ranges::none_of(block_of(std::span(counts), j * pixels, pixels),
                                             [](float count) { return count > 0; }))
                        blank.push_back(job.scan.kept[frames[j]]);
                if (job.world.is_root())
                    progress.show("checking the frames", static_cast<double>(first) / static_cast<double>(mine.size()));
                pulse(0);
                stop::obey();
            }
        },
        {});
    progress.end();

    FrameList all;
    for (const FrameList& found : job.world.all_gather(blank)) all.insert(all.end(), found.begin(), found.end());
    std::ranges::sort(all);
    if (!all.empty() && job.world.is_root())
        log::warning(cat(all.size(), " of the ", job.scan.kept.size(), " frames are blank, and ignored (",
                         join(block_of(std::span(all), 0, 20)), all.size() > 20 ? ", ..." : "", ')'));
}

}  // namespace ptycho
