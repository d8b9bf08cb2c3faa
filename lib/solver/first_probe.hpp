#pragma once

#include "core/array.hpp"
#include "scan/scan.hpp"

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

/// Gives each negative pixel the mean of its neighbours, from the edges of the holes inwards. A gap across the bright
/// disc would otherwise start the probe with a false shadow.
void fill_holes(Image<float>& frame);

/// The beam that would give the mean frame, `defocus_m` past its focus. Further modes are weak products of the first
/// with x, y, x^2 and so on. The mean frame is centred and has no holes.
Probe first_probe(const Image<float>& mean_frame, const ScanGeometry& geometry, double defocus_m, int modes);

}  // namespace ptycho
