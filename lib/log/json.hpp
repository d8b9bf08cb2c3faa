#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ptycho {

/// For what the program reports, whose members keep their order.
using Json = nlohmann::ordered_json;

/// On one line, unless it is indented. Bytes that are not UTF-8, as in a file's name, become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ptycho
