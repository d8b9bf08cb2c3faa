#pragma once

#include <sys/utsname.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "core/error.hpp"
#include "io/pending_file.hpp"

namespace ptycho::commands {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& report) {
    std::cout << report.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

/// An object's members on one line, as events take them.
inline std::string members_of(const Json& object) {
    const std::string text = object.dump(-1, ' ', false, Json::error_handler_t::replace);
    return text.substr(1, text.size() - 2);
}

inline std::string node_name() {
    utsname system{};
    return uname(&system) == 0 ? system.nodename : "unknown";
}

/// Throws an InputError unless the picture that --png names can be written.
inline void require_png(const std::filesystem::path& path) {
    if (lower_case(path.extension().string()) != ".png")
        throw InputError("--png is ", path.string(), "; end it in .png, so that it cannot replace data");
    require_writable(path, true, "");
}

}  // namespace ptycho::commands
