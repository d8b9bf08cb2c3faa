#pragma once

#include "frc/rings.hpp"
#include "picture/canvas.hpp"

namespace ptycho {

/// The correlation and its threshold against frequency, with the crossing marked.
Canvas draw_frc(std::span<const frc::Ring> rings, const frc::Resolution& found, std::string_view title);

}  // namespace ptycho
