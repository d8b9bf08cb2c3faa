#pragma once

namespace ptycho {

inline constexpr const char* program_version = "0.2.0";

}  // namespace ptycho
