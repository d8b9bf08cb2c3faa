#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

/// Lines for programs: one JSON object each, on standard output. docs/pipelines.md describes them. Nothing is written
/// before `start` or after `end`. Any thread may call these.
namespace ptycho::events {

/// Rises only if an event or member goes, or changes its meaning.
inline constexpr int format_version = 1;

void start(const std::string& command, int ranks);
/// `members` is JSON on one line, without the object's braces.
void emit(std::string_view event, const std::string& members);
/// Sets members that the last event will have.
void set_outcome(const std::string& members);
void end(ExitStatus status, const std::vector<std::string>& messages);

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(std::string_view text);

}  // namespace ptycho::events
