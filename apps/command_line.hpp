#pragma once

#include <functional>

#include "parallel/communicator.hpp"

namespace ptycho {

/// The commit that was built, with "-dirty" if the tree differed from it, or "unknown". The build writes its body.
const char* source_commit();

using Command = std::function<void(const Communicator&)>;

/// The work that the arguments ask for, which may be to print the help. For wrong ones, this or the work throws.
Command parse_command_line(int argc, const char* const* argv);

}  // namespace ptycho
