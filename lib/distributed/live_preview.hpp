#pragma once

#include <string>

#include "core/stopwatch.hpp"
#include "job/job.hpp"
#include "picture/preview.hpp"

namespace ptycho {

/// Keeps NAME.png fresh during a long run.
class LivePreview {
public:
    explicit LivePreview(const Job& job);

    /// For any rank and thread. The rest is for rank 0's main thread.
    [[nodiscard]] Thumbnail thumbnail(const Tile& tile) const { return thumbnail_of(tile, corners_px_); }

    void put(std::uint32_t subset, Thumbnail thumbnail);
    /// Draws if it is time and there is news, once the other ranks have had a moment to send theirs.
    void refresh(const std::string& activity, double share);
    /// A failure is a warning, after which it draws no more.
    void draw(const std::string& activity, double share);

private:
    const Job& job_;
    Bounds corners_px_;
    Preview preview_;
    Stopwatch since_drawn_;
    Stopwatch since_news_;
    bool has_news_ = false;
    bool failed_ = false;
};

}  // namespace ptycho
