#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "output/markup.hpp"
#include "output/plots.hpp"
#include "picture/panels.hpp"

namespace ptycho::report {

/// How every page begins, in every release: it tells ours from a user's own file.
inline constexpr std::string_view page_start = "<!DOCTYPE html>\n<!-- ptycho-dm report -->\n";

struct RankView {
    std::string device;
    double elapsed_s = 0;
    double busy_s = 0;
    double reading_s = 0;
    std::size_t peak_device_bytes = 0;
    std::size_t peak_host_bytes = 0;
};

/// What a page tells. All text is plain, and may hold any bytes.
struct Report {
    std::string title;
    std::vector<Row> figures;  ///< name and value
    std::vector<std::string> warnings;
    std::span<const Panel> panels;
    const Panel* corrections = nullptr;  ///< null unless the positions were refined
    std::span<const Point> positions_px;
    Point pixel_m;
    std::vector<SubsetView> subsets;
    std::vector<Overlap> overlaps;
    std::vector<std::pair<std::string, double>> timings_s;
    std::vector<RankView> ranks;
    std::vector<Row> input;     ///< name, value and source
    std::vector<Row> settings;  ///< key and value
};

/// One HTML page that needs no other file, no network and no script.
std::string page(const Report& report);

/// NAME.html for the result NAME.cxi.
std::filesystem::path usual_page_path(std::filesystem::path result);

/// Writes the page aside, and renames it to the first of NAME.html, NAME.report.html, NAME.report-2.html, ... that is
/// free or holds an earlier page and is no input. The result must exist already. Returns the name.
std::filesystem::path write_page(const std::filesystem::path& result, std::span<const std::filesystem::path> inputs,
                                 const std::string& html);

}  // namespace ptycho::report
