#pragma once

#include <cstddef>

#include "config/config.hpp"
#include "core/stopwatch.hpp"
#include "io/frame_stack.hpp"

namespace ptycho {

/// Watches a scan that is still being written.
class Arrivals {
public:
    explicit Arrivals(Config::Input input) : input_(std::move(input)) {}

    /// Whether the first `count` frames can be read. It looks again only now and then, and then renews `stack`.
    bool has(std::size_t count, h5::FrameStack& stack);
    [[nodiscard]] std::size_t count() const { return count_; }
    /// Whether no frame had come for input.follow_s when it last looked.
    [[nodiscard]] bool ended() const { return ended_; }

private:
    void look(h5::FrameStack& stack);

    Config::Input input_;
    std::size_t count_ = 0;
    bool ended_ = false;
    double pause_s_ = 0;
    Stopwatch since_look_;
    Stopwatch since_frame_;
};

/// How many of a followed scan's first frames the start and the model are chosen on: some lines of a square raster.
std::size_t frames_for_start(std::size_t frames);

}  // namespace ptycho
