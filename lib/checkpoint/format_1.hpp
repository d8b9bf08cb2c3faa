#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace ptycho::checkpoint::format_1 {

/// Format 1, of release 0.1.0, stored structs byte for byte. These turn a block of it into today's named arrays.
using Migration = std::vector<std::byte> (*)(std::span<const std::byte> block);

std::vector<std::byte> manifest(std::span<const std::byte> block);
std::vector<std::byte> subset_result(std::span<const std::byte> block);
std::vector<std::byte> solver_state(std::span<const std::byte> block);
std::vector<std::byte> writing_note(std::span<const std::byte> block);

/// That release's defaults, as JSON by key.
std::map<std::string, std::string> default_settings();

}  // namespace ptycho::checkpoint::format_1
