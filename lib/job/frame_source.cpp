#include "job/frame_source.hpp"

#include <algorithm>
#include <cmath>

#include "core/threads.hpp"
#include "parallel/stop.hpp"

namespace ptycho {
namespace {

using Frames = std::span<const std::uint32_t>;

void store(const Job& job, std::size_t first, const std::vector<float>& counts, Loaded& loaded) {
    std::vector<float> amplitudes(counts.size());
    to_amplitudes(job.scan.geometry.frame, counts, amplitudes, job.devices.budget.threads);
    loaded.sums.add(amplitudes, job.devices.budget.threads);
    if (loaded.stages && !amplitudes.empty()) loaded.stages->set_amplitudes(first, amplitudes);
}

/// Reading and storing may fail, and sending may not be left half done, so each has a phase of its own.
void deal_from_root(const Job& job, const std::vector<Frames>& frames, std::size_t block, Loaded& loaded) {
    const Communicator& world = job.world;
    const std::size_t longest = std::ranges::max(frames, {}, &Frames::size).size();
    std::vector<std::vector<float>> blocks(world.size());
    for (std::size_t first = 0; first < longest; first += block) {
        world.on_root([&] {
            for (std::size_t rank = 0; rank < frames.size(); ++rank)
                blocks[rank] = job.read(block_of(frames[rank], first, block));
        });
        if (world.is_root())
            for (int rank = 1; rank < world.size(); ++rank) world.send(blocks[rank], rank);
        else
            world.receive(blocks[world.rank()], 0);
        world.together([&] {
            store(job, first, blocks[world.rank()], loaded);
            stop::obey();
        });
    }
}

Frames own_entry(const Job& job, const std::vector<Frames>& frames) {
    return job.world.rank() < std::ssize(frames) ? frames[job.world.rank()] : Frames{};
}

}  // namespace

std::size_t frames_per_block(const Job& job) {
    constexpr std::size_t block_bytes = std::size_t{16} << 20U;
    return std::max<std::size_t>(block_bytes / sizeof(float) / job.scan.geometry.frame.size(),
                                 job.devices.ranks.front().budget.threads);
}

void to_amplitudes(Shape shape, std::span<const float> counts, std::span<float> amplitudes, int threads) {
    parallel_for(counts.size() / shape.size(), threads, [&](std::size_t j, int /*worker*/) {
        for (int r = 0; r < shape.rows; ++r) {
            const float* from = &counts[j * shape.size() + shape.index((r + shape.rows / 2) % shape.rows, 0)];
            float* to = &amplitudes[j * shape.size() + shape.index(r, 0)];
            std::rotate_copy(from, from + shape.columns / 2, from + shape.columns, to);
            for (int c = 0; c < shape.columns; ++c) to[c] = to[c] < 0 ? -1 : std::sqrt(to[c]);
        }
    });
}

MisfitSums quality_of_frames(const Job& job, Frames frames) {
    Loaded loaded{{}, nullptr, FrameSums(job.scan.geometry.frame.size())};
    for (std::size_t first = 0; first < frames.size(); first += frames_per_block(job)) {
        store(job, first, job.read(block_of(frames, first, frames_per_block(job))), loaded);
        stop::obey();
    }
    return loaded.sums.misfit_sums();
}

Loaded load_frames(const Job& job, const std::vector<Frames>& frames, Layout layout) {
    const Frames mine = own_entry(job, frames);
    const bool from_root = job.config.input.read_on_root;
    const std::size_t block = divide_up(frames_per_block(job), from_root ? frames.size() : 1);
    Loaded loaded{std::move(layout), nullptr, FrameSums(job.scan.geometry.frame.size())};
    job.world.together(
        [&](const Pulse& pulse) {
            if (!mine.empty()) loaded.stages = job.devices.make_stages(loaded.layout);
            for (std::size_t first = 0; first < mine.size() && !from_root; first += block) {
                store(job, first, job.read(block_of(mine, first, block)), loaded);
                pulse(0);
                stop::obey();
            }
        },
        {});
    if (from_root) deal_from_root(job, frames, block, loaded);
    return loaded;
}

}  // namespace ptycho
