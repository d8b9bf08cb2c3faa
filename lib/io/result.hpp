#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "model/stages.hpp"
#include "model/tile.hpp"

namespace ptycho {

/// The version of the layout that write_result writes. docs/result.md describes it.
inline constexpr int result_format_version = 1;

struct SubsetRecord {
    FrameList frames;           ///< as numbered in the input
    std::vector<double> error;  ///< per iteration
};

/// Takes whole rows of the object and of its illumination, from `row` on.
using BandSink = std::function<void(int row, const Image<Complex>& object, const Image<float>& illumination)>;

struct Result {
    Shape object_shape;
    std::function<void(const BandSink&)> give_object;  ///< hands each row to the sink once
    Probe probe;
    std::vector<double> mode_powers;
    std::vector<Point> positions_px;    ///< in input order; NaN for a dropped frame
    std::vector<Point> corrections_px;  ///< likewise; empty unless the positions were refined
    Point pixel_m;
    Point origin_m;  ///< the sample position (y, x) at which the window's centre is on object pixel [0, 0]
    double wavelength_m = 0;
    std::vector<SubsetRecord> subsets;
    std::vector<Overlap> overlaps;
    std::string config_json;
    std::string summary_json;
};

void write_result(const std::filesystem::path& path, const Result& result);

}  // namespace ptycho
