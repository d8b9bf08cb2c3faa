#pragma once

#include <vector>

#include "model/layout.hpp"

namespace ptycho::cpu {

/// Frames that lie close together. One thread sums their share of the object in a patch of its own.
struct Group {
    FrameList frames;
    Region patch;
};

/// No group's patch has more rows or columns than this.
Shape largest_patch(const ProblemSize& size);

/// The groups depend on the layout alone, and not on the number of threads.
std::vector<Group> make_groups(const Layout& layout);

/// How many of the threads can count on a group in a solve of so many frames. At least one.
int busy_threads(std::size_t frames, int threads);

}  // namespace ptycho::cpu
