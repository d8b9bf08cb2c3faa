#pragma once

#include <memory>

#include "core/layout.hpp"
#include "core/stages.hpp"

namespace ptycho::reference {

/// The equations of core/stages.hpp as plain, serial loops in double precision. It shares no numerics with lib/.
std::unique_ptr<Stages> make_stages(const Layout& layout);

}  // namespace ptycho::reference
