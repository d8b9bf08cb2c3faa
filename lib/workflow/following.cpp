#include "workflow/following.hpp"

#include <chrono>
#include <thread>

#include "core/text.hpp"
#include "log/log.hpp"
#include "parallel/stop.hpp"
#include "scan/arrivals.hpp"
#include "scan/scan.hpp"

namespace ptycho {
namespace {

std::optional<std::size_t> early_end(const Config& config, const Pulse& pulse) {
    Arrivals arrivals(config.input);
    h5::FrameStack stack;
    const auto await = [&](std::size_t count) {
        if (!arrivals.has(count, stack)) log::info("waiting for frames of " + config.input.file.string());
        for (; !arrivals.has(count, stack) && !arrivals.ended(); stop::obey()) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            pulse(0);
        }
        return arrivals.count() >= count;
    };
    await(1);
    stack.close();
    const Scan scan = open_scan(config, {.may_read_frames = false});  // it says why, if nothing came
    if (scan.open_ended) {
        log::info("the positions are not known beforehand, so the solve waits until the scan has ended");
        await(h5::most_frames);
        return arrivals.count();
    }
    return await(scan.kept[scan.at_hand - 1] + 1UL) ? std::nullopt : std::optional(arrivals.count());
}

}  // namespace

Config await_first_frames(const Communicator& world, Config config) {
    if (config.input.follow_s == 0 || config.input.ended_at) return config;
    std::optional<std::size_t> end;
    world.together(
        [&](const Pulse& pulse) {
            if (world.is_root()) end = early_end(config, pulse);
        },
        {});
    world.broadcast(end);
    config.input.ended_at = end;
    return config;
}

}  // namespace ptycho
