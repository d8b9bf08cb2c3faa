#pragma once

#include <iostream>
#include <nlohmann/json.hpp>

namespace ptycho::commands {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& report) {
    std::cout << report.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace ptycho::commands
