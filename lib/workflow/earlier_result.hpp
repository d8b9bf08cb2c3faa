#pragma once

#include "config/config.hpp"
#include "log/json.hpp"

namespace ptycho {

Json summary_of(const std::filesystem::path& result);

/// What a series makes of the file that it finds at a scan's output.file.
struct EarlierResult {
    double misfit = 0;
    bool trusted = true;    ///< as far as its run could tell
    std::string verdict;    ///< empty for a result of release 0.1.0
    bool outdated = false;  ///< the scan has since been measured again

    explicit EarlierResult(const std::filesystem::path& result);
    /// Throws an InputError unless the file is a result of this scan, which may have moved since. It reads a few frames
    /// if the scan's files have changed.
    static EarlierResult of_scan(const Config& config);
};

/// Renames an outdated result, and returns its new name.
std::filesystem::path set_aside(const std::filesystem::path& result);

/// Its summary, with its scan, and its object's shape, pixel and energy.
Json describe_result(const std::filesystem::path& result);

}  // namespace ptycho
