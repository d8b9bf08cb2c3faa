#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "log/json.hpp"

namespace ptycho {

struct ExportOptions {
    std::vector<std::string> results;  ///< files and patterns
    std::filesystem::path folder;
    std::string scale = "air";
    std::string align = "images";
    std::vector<int> air;            ///< row, column, rows and columns of the first result's object; or empty
    std::vector<double> angles_deg;  ///< the first and the step; or empty
    std::optional<std::size_t> slice;
    bool overwrite = false;
};

/// Writes phase.tif, amplitude.tif and, for several results, stack.nx. Returns what it did.
Json export_images(const ExportOptions& options);

}  // namespace ptycho
