#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/overlap.hpp"
#include "core/stages.hpp"

namespace ptycho {

/// The version of the layout that write_result writes. docs/result.md describes it.
inline constexpr int result_format_version = 1;

struct SubsetRecord {
    FrameList frames;           ///< as numbered in the input
    std::vector<double> error;  ///< per iteration
};

struct Result {
    Model model;
    Image<float> illumination;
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
