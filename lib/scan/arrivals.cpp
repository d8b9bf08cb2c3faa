#include "scan/arrivals.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/error.hpp"
#include "scan/stored_frames.hpp"

namespace ptycho {
namespace {

/// A writer may size a dataset before it fills it. What it has not written then has no chunk, or reads as zeros.
bool is_written(h5::FrameStack& stack, std::uint32_t frame) try {
    std::vector<float> pixels(stack.shape().size());
    stack.read({&frame, 1}, {0, 0, stack.shape()}, {}, pixels, 1);
    return std::ranges::any_of(pixels, [](float value) { return value > 0; });
} catch (const InputError&) {
    return false;
}

bool has_source(const h5::FrameStack& stack, std::uint32_t frame) try {
    stack.require_sources({&frame, 1});
    return true;
} catch (const InputError&) {
    return false;
}

std::size_t readable_frames(h5::FrameStack& stack, std::size_t known) {
    const auto first = static_cast<std::uint32_t>(std::min(known, stack.size()));
    // Of several writers that take turns, one may lag.
    std::uint32_t end = first;
    while (end < stack.size() && has_source(stack, end)) ++end;
    if (end == first || is_written(stack, end - 1)) return end;
    const auto numbers = std::views::iota(first, end);
    return first +
           (std::ranges::partition_point(numbers, [&](std::uint32_t frame) { return is_written(stack, frame); }) -
            numbers.begin());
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
