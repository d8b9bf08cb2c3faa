#pragma once

#include <vector>

#include "config/config.hpp"
#include "config/values.hpp"

namespace ptycho {

/// The version of the job file format that this program writes, and the newest that it reads.
inline constexpr int config_version = 1;

/// A member of this name, or one that starts with one of these marks, is ignored. That is how JSON is often annotated.
inline constexpr const char* comment_key = "comment";
inline constexpr const char* comment_marks = "_#/$";

struct Key {  // NOLINT(bugprone-exception-escape): Json's destructor may allocate
    const char* name;
    const char* fallback;  ///< the default as JSON, or null for none
    Form form;
    const char* help;
    void (*store)(const Json& plain, Config& config);
    std::filesystem::path& (*path)(Config& config) = nullptr;  ///< in place of `store`, for a path

    /// Throws Unsuitable.
    void read(const Json& value, Config& config) const;
};

/// The one table from which parsing, --help, the manual's reference and the JSON Schema all come.
const std::vector<Key>& schema();

}  // namespace ptycho
