#pragma once

#include <optional>
#include <string>

#include "config/schema.hpp"

namespace ptycho {

inline constexpr std::size_t most_job_bytes = std::size_t{16} << 20U;
inline constexpr int most_job_depth = 32;

/// A job file's object. Besides JSON it takes //, /* */ and # comments and a comma after the last item. A key that
/// stands twice in one object is an error. `name` is for messages.
Json parse_job(const std::string& text, const std::string& name);

/// The text's value if it is JSON.
std::optional<Json> parse_value(const std::string& text);

}  // namespace ptycho
