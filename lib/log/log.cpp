#include "log/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <cstdio>

#include "core/text.hpp"

namespace ptycho::log {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

void write(spdlog::level::level_enum level, const char* pattern, const std::string& message) {
    static spdlog::logger logger("ptycho-dm", std::make_shared<spdlog::sinks::stderr_sink_st>());
    if (is_terminal()) std::fputs(erase_line, stderr);
    logger.set_pattern(pattern);
    logger.log(level, "{}", printable(message));
}

}  // namespace

void info(const std::string& message) { write(spdlog::level::info, "[%T] %v", message); }

void warning(const std::string& message) { write(spdlog::level::warn, "warning: %v", message); }

void error(const std::string& message) { write(spdlog::level::err, "error: %v", message); }

void status(const std::string& message) { std::fputs((erase_line + printable(message)).c_str(), stderr); }

bool is_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace ptycho::log
