#include "gpu/frame_store.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "gpu/batching.hpp"

namespace ptycho::gpu {
namespace {

/// How many floats a batch has.
struct BatchFloats {
    std::size_t amplitudes;
    std::size_t exit_waves;
};

class ResidentFrames final : public FrameStore {
public:
    ResidentFrames(std::vector<BatchFloats> sizes, Device& device) : device_(device), sizes_(std::move(sizes)) {
        for (const BatchFloats& size : sizes_) batches_.push_back({{device, size.amplitudes}, sizeof(float), {}});
    }

    void set_counts(std::size_t batch, const PackedCounts& counts) override {
        const auto upload = in_use_ ? &Device::upload : &Device::upload_aside;
        (device_.*upload)(batches_.at(batch).counts, 0, counts.bytes.data(), counts.bytes.size());
        batches_[batch].count_bytes = counts.count_bytes;
    }

    void zero_exit_waves() override {
        for (std::size_t b = 0; b < batches_.size(); ++b) {
            Array<Complex>& waves = batches_[b].exit_waves;
            if (waves.bytes() == 0) waves = {device_, sizes_[b].exit_waves / 2};
            clear(device_, waves);
        }
    }

    void write_exit_waves(std::size_t batch, std::size_t first, std::span<const float> values) override {
        device_.upload(batches_[batch].exit_waves, sizeof(float) * first, values.data(), values.size_bytes());
    }

    void read_exit_waves(std::size_t batch, std::size_t first, std::span<float> values) override {
        device_.download(batches_[batch].exit_waves, sizeof(float) * first, values.data(), values.size_bytes());
    }

    void with_batch(std::size_t batch, FrameUse /*use*/, const Launches& launches) override {
        in_use_ = true;
        launches(batches_[batch]);
    }

private:
    Device& device_;
    std::vector<BatchFloats> sizes_;
    std::vector<FrameBuffers> batches_;
    bool in_use_ = false;
};

/// The batches take turns in a few berths on the device. The host runs ahead, so the queues overlap one batch's
/// kernels with the next one's upload and the last one's download. A batch always takes the same berth, so waiting for
/// the berth also waits for the batch's last download.
class StreamedFrames final : public FrameStore {
public:
    StreamedFrames(std::vector<BatchFloats> sizes, Device& device)
        : device_(device), sizes_(std::move(sizes)), count_bytes_(sizes_.size(), sizeof(float)) {
        for (const BatchFloats& size : sizes_) counts_.push_back(host_floats(device, size.amplitudes));
    }
    StreamedFrames(const StreamedFrames&) = delete;
    StreamedFrames& operator=(const StreamedFrames&) = delete;
    ~StreamedFrames() override { finish_copies(); }

    void set_counts(std::size_t batch, const PackedCounts& counts) override {
        finish_copies();
        std::memcpy(counts_.at(batch).get(), counts.bytes.data(), counts.bytes.size());
        count_bytes_[batch] = counts.count_bytes;
    }

    void zero_exit_waves() override {
        finish_copies();
        while (berths_.size() < std::min(streamed_batches, sizes_.size())) add_berth(sizes_[berths_.size()]);
        for (std::size_t b = 0; b < sizes_.size(); ++b) {
            if (b == exit_waves_.size()) exit_waves_.push_back(host_floats(device_, sizes_[b].exit_waves));
            std::fill_n(exit_waves_[b].get(), sizes_[b].exit_waves, 0.0F);
        }
    }

    void write_exit_waves(std::size_t batch, std::size_t first, std::span<const float> values) override {
        finish_copies();
        std::ranges::copy(values, &exit_waves_[batch][first]);
    }

    void read_exit_waves(std::size_t batch, std::size_t first, std::span<float> values) override {
        finish_copies();
        std::copy_n(&exit_waves_[batch][first], values.size(), values.begin());
    }

    void with_batch(std::size_t batch, FrameUse use, const Launches& launches) override {
        auto& [buffers, last_step] = berths_.at(batch % streamed_batches);
        const std::size_t wave_bytes = sizeof(float) * sizes_[batch].exit_waves;
        buffers.count_bytes = count_bytes_[batch];
        copying_ = true;

        last_step->precede(Queue::uploads);
        if (use.reads_amplitudes)
            device_.start_upload(buffers.counts, counts_[batch].get(), count_bytes_[batch] * sizes_[batch].amplitudes);
        if (use.reads_waves) device_.start_upload(buffers.exit_waves, exit_waves_[batch].get(), wave_bytes);
        last_step->record(Queue::uploads);

        last_step->precede(Queue::work);
        launches(buffers);
        last_step->record(Queue::work);
        if (!use.writes_waves) return;

        last_step->precede(Queue::downloads);
        device_.start_download(buffers.exit_waves, exit_waves_[batch].get(), wave_bytes);
        last_step->record(Queue::downloads);
    }

private:
    struct Berth {
        FrameBuffers buffers;
        std::unique_ptr<Event> last_step;  ///< the end of what was last queued on the buffers, in any queue
    };

    void add_berth(BatchFloats size) {
        FrameBuffers buffers{{device_, size.amplitudes}, sizeof(float), {device_, size.exit_waves / 2}};
        auto event = device_.make_event();
        berths_.push_back({std::move(buffers), std::move(event)});
    }

    /// Before the host changes or frees its copy.
    void finish_copies() noexcept {
        if (std::exchange(copying_, false)) device_.drain();
    }

    Device& device_;
    std::vector<BatchFloats> sizes_;
    std::vector<int> count_bytes_;
    std::vector<PinnedFloats> counts_;
    std::vector<PinnedFloats> exit_waves_;
    std::vector<Berth> berths_;
    bool copying_ = false;
};

}  // namespace

std::unique_ptr<FrameStore> make_frame_store(const ProblemSize& size, std::size_t frames_per_batch, Device& device) {
    std::vector<BatchFloats> sizes;
    for (std::size_t first = 0; first < size.frames; first += frames_per_batch) {
        const std::size_t frames = std::min(frames_per_batch, size.frames - first);
        sizes.push_back({frames * size.model.frame.size(), 2 * frames * size.model.wave_size()});
    }
    if (size.streamed) return std::make_unique<StreamedFrames>(std::move(sizes), device);
    return std::make_unique<ResidentFrames>(std::move(sizes), device);
}

}  // namespace ptycho::gpu
