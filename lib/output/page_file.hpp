#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace ptycho::report {

/// NAME.html for the result NAME.cxi.
std::filesystem::path usual_page_path(std::filesystem::path result);

/// Writes the page aside, and renames it to the first of NAME.html, NAME.report.html, NAME.report-2.html, ... that is
/// free or holds an earlier page and is no input. The result must exist already. Returns the name.
std::filesystem::path write_page(const std::filesystem::path& result, std::span<const std::filesystem::path> inputs,
                                 const std::string& html);

}  // namespace ptycho::report
