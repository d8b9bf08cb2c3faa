#pragma once

#include <string>

/// Lines for people, on standard error. Each message stays one line, whatever text it quotes, and is also an
/// event. Any thread may call these.
namespace ptycho::log {

void info(const std::string& message);
void warning(const std::string& message);
void error(const std::string& message);

/// On a terminal, a line that the next one replaces.
void status(const std::string& message);
bool is_terminal();

}  // namespace ptycho::log
