#pragma once

#include <filesystem>
#include <vector>

#include "picture/canvas.hpp"

namespace ptycho {

std::vector<std::uint8_t> png_bytes(const Canvas& canvas);

/// Writes a picture that is marked as this program's, and as that of `result`, if it has one.
void write_png(const std::filesystem::path& path, const Canvas& canvas, const std::filesystem::path& result = {});

/// Where a result's picture goes: NAME`ending`.png, unless the file there is not an earlier picture of that result.
std::filesystem::path picture_path(const std::filesystem::path& result, const std::string& ending = "");

/// Throws an InputError unless the picture that --png names can be written, and would replace only another of ours.
void require_png(const std::filesystem::path& path);

}  // namespace ptycho
