#include "gpu/traffic.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/batching.hpp"
#include "gpu/fusion.hpp"

namespace ptycho::gpu {
namespace {

/// How often a complex value per pixel is read or written. A library's FFT is taken to make two passes.
int wave_transfers(ForwardModel model, bool fused, bool cached) {
    if (cached) return 3 * model.modes;  // read and written for the update, and read for the probe
    const int update = fused ? 6 * model.modes + 2 * (model.modes - 1) : 15 * model.modes;
    const int gathers = 2 * model.modes;
    return update + gathers + (model.subpixel ? 20 * model.modes : 0);
}

}  // namespace

double counted_bytes_per_pixel(const ProblemSize& size, DeviceBudget budget, std::size_t cache_bytes) {
    const ForwardModel model = size.model;
    const bool cached = cached_frames(model, budget, cache_bytes) > 0;
    const double frames = 8.0 * wave_transfers(model, fuses(model, budget), cached) + 2;

    // A batch along a line of the scan meets a scan step's width of new object with each frame. It reads the object
    // twice, and reads and writes the sums. Clearing and dividing the sums cover the object once.
    const double object_share =
        static_cast<double>(size.object.size()) / static_cast<double>(size.frames * model.frame.size());
    const double object = 40 * std::min(1.0, std::sqrt(object_share)) + 44 * object_share;

    // Each batch reads the probe, and reads and writes the slices of its sums.
    const double probe = (8.0 * model.modes + 2.0 * probe_slices(size) * (8 * model.modes + 4)) /
                         batch_frames(size, budget, cache_bytes);
    return frames + object + probe;
}

}  // namespace ptycho::gpu
