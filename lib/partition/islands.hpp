#pragma once

#include <span>
#include <vector>

#include "model/layout.hpp"

namespace ptycho {

/// A scan is cut into smaller subsets than this only for want of memory or at a gap, and not to keep ranks busy.
inline constexpr std::size_t comfortable_own_frames = 48;

/// The parts of a scan that lie so far apart that their windows share no pixel. A scan with no comfortable part is
/// left whole, since only all its frames together tell the probe.
class Islands {
public:
    Islands(ForwardModel model, std::span<const Point> positions_px);

    /// The largest first, and each in ascending order.
    [[nodiscard]] const std::vector<FrameList>& frames() const { return frames_; }
    /// Whether the empty field between them would be a burden to one of that many subsets.
    [[nodiscard]] bool far_apart(std::size_t subsets) const;
    /// How many of the subsets each island gets, so that the largest is least. There must be one for each.
    [[nodiscard]] std::vector<std::size_t> share_out(std::size_t subsets) const;

private:
    std::vector<FrameList> frames_;
    double empty_pixels_ = 0;
    double frame_pixels_ = 0;  ///< of all frames
};

}  // namespace ptycho
