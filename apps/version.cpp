#include "version.hpp"

#include "core/text.hpp"
#include "core/version.hpp"
#include "devices/backends.hpp"

namespace ptycho {

std::string version_text() {
    return cat("ptycho-dm ", program_version, "\ncommit: ", source_commit(), "\nback ends: ", join(backends::built()));
}

}  // namespace ptycho
