#include "scan/arrivals.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.hpp"
#include "scan/stored_frames.hpp"

namespace ptycho {
namespace {

/// A writer may size a dataset before it fills it, and may be in the middle of the last frames.
std::size_t readable_frames(h5::FrameStack& stack, std::size_t known) {
    const auto numbers = std::views::iota(static_cast<std::uint32_t>(std::min(known, stack.size())),
                                          static_cast<std::uint32_t>(stack.size()));
    const auto end = std::ranges::partition_point(numbers, [&](std::uint32_t frame) {
        try {
            float pixel = 0;
            stack.read({&frame, 1}, {stack.shape().rows - 1, stack.shape().columns - 1, {1, 1}}, {}, {&pixel, 1}, 1);
            return true;
        } catch (const InputError&) {
            return false;
        }
    });
    return end == numbers.end() ? stack.size() : *end;
}

}  // namespace

void Arrivals::look(h5::FrameStack& stack) {
    stack.close();  // HDF5 would go by what it remembers of a file that is open
    try {
        Notes unused;
        h5::FrameStack fresh =
            find_frames(ScanFile(input_.file, input_.channel.value_or(0), input_.frames), input_, unused).stack;
        const std::size_t count = readable_frames(fresh, count_);
        if (count <= count_) return;
        count_ = count;
        stack = std::move(fresh);
        since_frame_ = {};
    } catch (const InputError&) {
        return;  // it has not begun, or its writer is in the middle of something
    }
}

bool Arrivals::has(std::size_t count, h5::FrameStack& stack) {
    if (count <= count_ || since_look_.elapsed_s() < pause_s_) return count <= count_;
    since_look_ = {};
    look(stack);
    pause_s_ = std::max(0.05, 10 * since_look_.lap_s());
    ended_ = since_frame_.elapsed_s() > input_.follow_s;
    return count <= count_;
}

std::size_t frames_for_start(std::size_t frames) {
    return std::min(frames, std::max<std::size_t>(200, static_cast<std::size_t>(6 * std::sqrt(frames))));
}

}  // namespace ptycho
