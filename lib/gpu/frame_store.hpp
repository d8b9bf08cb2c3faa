#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "gpu/buffers.hpp"
#include "gpu/counts.hpp"
#include "model/layout.hpp"

namespace ptycho::gpu {

/// One batch's frames on the device. Each batch has its own, since OpenCL may hold a buffer to a quarter of the memory.
struct FrameBuffers {
    /// Has room for floats. No kernel writes it, not even to clear it, as it is filled from another queue.
    Array<float> counts;
    int count_bytes = sizeof(float);  ///< as in PackedCounts
    Array<Complex> exit_waves;
};

/// What some kernels do with a batch's frames. What they are not said to read may hold anything.
struct FrameUse {
    bool reads_amplitudes = false;
    bool reads_waves = false;
    bool writes_waves = false;
};

/// Keeps a subset's amplitudes and exit waves, on the device or, if they are streamed, on the host.
class FrameStore {
public:
    using Launches = std::function<void(const FrameBuffers&)>;

    virtual ~FrameStore() = default;

    virtual void set_counts(std::size_t batch, const PackedCounts& counts) = 0;
    /// The exit waves take no memory before the first call.
    virtual void zero_exit_waves() = 0;
    /// From the batch's float `first` on.
    virtual void write_exit_waves(std::size_t batch, std::size_t first, std::span<const float> values) = 0;
    virtual void read_exit_waves(std::size_t batch, std::size_t first, std::span<float> values) = 0;
    /// Has the kernels queued that work on a batch, and does not wait for them.
    virtual void with_batch(std::size_t batch, FrameUse use, const Launches& launches) = 0;
};

std::unique_ptr<FrameStore> make_frame_store(const ProblemSize& size, std::size_t frames_per_batch, Device& device);

}  // namespace ptycho::gpu
