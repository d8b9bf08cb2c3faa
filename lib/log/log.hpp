#pragma once

#include <string>
#include <vector>

/// Lines for people, on standard error. Each message stays one line, whatever text it quotes, and is also an
/// event. Any thread may call these.
namespace ptycho::log {

void info(const std::string& message);
/// The one sink of warnings. It also keeps them, for the summary and the report.
void warning(const std::string& message);
void error(const std::string& message);

/// This process's warnings since the last call.
std::vector<std::string> take_warnings();

/// On a terminal, a line that the next one replaces.
void status(const std::string& message);
bool is_terminal();

}  // namespace ptycho::log
