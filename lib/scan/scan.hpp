#pragma once

#include <memory>
#include <span>
#include <vector>

#include "config/config.hpp"
#include "io/dataset.hpp"

namespace ptycho {

/// Reads a scan's frames as counts, with the beam at [rows / 2, columns / 2]. A negative value marks an invalid pixel.
class FrameReader {
public:
    FrameReader(h5::Dataset frames, std::vector<bool> invalid);
    void read(std::span<const std::uint32_t> frames, std::span<float> counts, int threads);

private:
    h5::Dataset frames_;
    std::vector<bool> invalid_;
};

/// What every rank knows of the scan.
struct ScanGeometry {
    Shape frame;
    double wavelength_m = 0;
    Point pixel_m;
    Point first_position_m;  ///< the sample position (y, x) of a window whose corner is [0, 0]
    bool subpixel = false;
};

struct Scan {
    ScanGeometry geometry;
    std::size_t stored_frames = 0;
    FrameList kept;                   ///< the input's numbers of the frames in use
    std::vector<Point> positions_px;  ///< their windows' corners
    std::unique_ptr<FrameReader> reader;
};

Scan open_scan(const Config& config);

}  // namespace ptycho
