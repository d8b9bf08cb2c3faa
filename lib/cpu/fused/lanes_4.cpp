#include "cpu/fused/frame_passes.hpp"

namespace ptycho::cpu::fused {

Passes passes_4() { return FramePasses<4>::table(); }

}  // namespace ptycho::cpu::fused
