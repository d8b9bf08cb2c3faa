#pragma once

#include <memory>

#include "scan/flaws.hpp"
#include "scan/scan.hpp"
#include "solver/misfit.hpp"

namespace ptycho {

/// The frames in use, numbered by their place in Scan::kept.
class FrameSource {
public:
    FrameSource() = default;
    /// Takes the scan's reader, which a rank lacks if rank 0 reads for it.
    FrameSource(Scan& scan, bool ignore_blank_frames, int threads)
        : reader_(std::move(scan.reader)),
          shape_(scan.geometry.frame),
          kept_(scan.kept),
          ignore_blank_frames_(ignore_blank_frames),
          threads_(threads) {}

    [[nodiscard]] bool can_read() const { return reader_ != nullptr; }
    /// Counts as FrameReader gives them. A frame with none is an InputError or, if it is to be ignored, all invalid.
    [[nodiscard]] std::vector<float> read(std::span<const std::uint32_t> frames, std::optional<int> threads = {}) const;
    /// Whether the frames can be read now. Throws an InputError once a scan that is followed has ended without them.
    [[nodiscard]] bool have_arrived(std::span<const std::uint32_t> frames) const;
    /// The number of stored frames, if have_arrived has thrown.
    [[nodiscard]] std::optional<std::size_t> ended_at() const { return reader_ ? reader_->ended_at() : std::nullopt; }

    /// From now on, these are invalid in what is read.
    void leave_out(Flaws flaws) { flaws_ = std::move(flaws); }

    /// Reads the frames for their sums alone.
    [[nodiscard]] MisfitSums sums(std::span<const std::uint32_t> frames) const;

    /// Turns centred counts into amplitudes with zero frequency at [0, 0], as Stages take them.
    void to_amplitudes(std::span<const float> counts, std::span<float> amplitudes, int threads) const;
    /// Keeps the six blocks that can be in transit within a twenty-fourth of that memory, or to one frame each.
    void fit_within(std::size_t memory_bytes);
    /// How many frames are in transit at a time.
    [[nodiscard]] std::size_t frames_per_block() const;

private:
    std::unique_ptr<FrameReader> reader_;
    Shape shape_;
    FrameList kept_;
    Flaws flaws_;
    bool ignore_blank_frames_ = false;
    int threads_ = 1;
    std::size_t most_block_bytes_ = SIZE_MAX;
};

}  // namespace ptycho
