#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/array.hpp"

namespace ptycho {

/// Adds up frames of counts, pixel by pixel, leaving out the invalid values.
class MeanFrame {
public:
    explicit MeanFrame(Shape shape) : sums_(shape), numbers_(shape) {}
    void add(std::span<const float> frames);
    /// Negative where no frame had a valid value.
    [[nodiscard]] Image<float> mean() const;

private:
    Image<double> sums_;
    Image<std::uint32_t> numbers_;
};

/// Up to `most` of the numbers below `count`, evenly spaced.
FrameList evenly_spaced(std::size_t count, std::size_t most);

/// The sum of the valid counts.
double total_counts(std::span<const float> counts);

/// Gives each negative pixel the mean of its neighbours, from the edges of the holes inwards. A gap across the bright
/// disc would otherwise count as a shadow.
void fill_holes(Image<float>& frame);

/// Of the valid counts; none if there are none.
std::optional<Point> centre_of_mass(const Image<float>& frame);

/// What in a scan's prepared mean frame will spoil a reconstruction.
std::vector<std::string> frame_warnings(const Image<float>& mean_frame, bool near_field);

}  // namespace ptycho
