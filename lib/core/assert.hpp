#pragma once

#include "core/error.hpp"

namespace ptycho {

[[noreturn]] inline void fail_assertion(const char* condition, const char* file, int line) {
    throw RunError("internal error: '", condition, "' does not hold at ", file, ":", line,
                   "; this is a bug in ptycho-dm, so please report it with the log");
}

}  // namespace ptycho

/// Checks a contract between parts of our own code, never the user's input. It is always on, so not for pixel loops.
#define PTYCHO_ASSERT(condition) ((condition) ? void() : ::ptycho::fail_assertion(#condition, __FILE__, __LINE__))
