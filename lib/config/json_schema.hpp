#pragma once

#include <string>

namespace ptycho {

/// The job file's JSON Schema, of draft 2020-12.
std::string json_schema();

}  // namespace ptycho
