#pragma once

#include "config/config.hpp"

namespace ptycho {

/// The paths that are set, by key. Unlike Config::settings, they keep bytes that are not UTF-8.
std::map<std::string, std::filesystem::path> path_settings(Config config);

}  // namespace ptycho
