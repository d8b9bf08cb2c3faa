#pragma once

#include <string>

namespace ptycho {

/// The commit that was built, with "-dirty" if the tree differed from it, or "unknown". The build writes its body.
const char* source_commit();

/// What --version prints: a line each for the release, the commit and the back ends built in.
std::string version_text();

}  // namespace ptycho
