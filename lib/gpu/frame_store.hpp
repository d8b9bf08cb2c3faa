#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "core/layout.hpp"
#include "gpu/device.hpp"

namespace ptycho::gpu {

/// One batch's frames on the device. Each batch has its own, since OpenCL may hold a buffer to a quarter of the memory.
struct FrameBuffers {
    Buffer amplitudes;  ///< no kernel writes it, not even to clear it, as it is filled from another lane
    Buffer exit_waves;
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

    /// From the batch's value `at` on. They must end within the batch.
    virtual void set_amplitudes(std::size_t batch, std::size_t at, std::span<const float> amplitudes) = 0;
    /// The exit waves take no memory before the first call.
    virtual void zero_exit_waves() = 0;
    /// Has the kernels queued that work on a batch, and does not wait for them.
    virtual void with_batch(std::size_t batch, FrameUse use, const Launches& launches) = 0;
};

std::unique_ptr<FrameStore> make_frame_store(const ProblemSize& size, std::size_t frames_per_batch, Device& device);

}  // namespace ptycho::gpu
