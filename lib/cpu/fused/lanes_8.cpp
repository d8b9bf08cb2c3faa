#include "cpu/fused/frame_passes.hpp"

namespace ptycho::cpu::fused {

Passes passes_8() { return FramePasses<8>::table(); }

}  // namespace ptycho::cpu::fused
