#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "config/config.hpp"

namespace ptycho {

using Json = nlohmann::json;

/// The version of the job file format that this program writes, and the newest that it reads.
inline constexpr int config_version = 1;

/// Thrown by a Key's `read` for a value that is not what the key expects.
struct Unsuitable {};

struct Key {
    const char* name;
    const char* fallback;  ///< the default as JSON, or null for none
    const char* expects;   ///< completes "must be ..."
    const char* help;
    void (*read)(const Json& value, Config& config);

    [[nodiscard]] bool is_path() const { return names_path(name); }
};

/// The one table from which parsing, --help and the manual's reference all come.
const std::vector<Key>& schema();

}  // namespace ptycho
