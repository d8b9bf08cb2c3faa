#pragma once

#include <cstdlib>
#include <string>

/// The back end that the tests tagged [backend] run on. CTest runs them once for each.
inline std::string backend_under_test() {
    const char* name = std::getenv("PTYCHO_TEST_BACKEND");
    return name != nullptr ? name : "cpu";
}
