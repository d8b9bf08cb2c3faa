#include "cpu/fused/frame_passes.hpp"

namespace ptycho::cpu::fused {

Passes passes_16() { return FramePasses<16>::table(); }

}  // namespace ptycho::cpu::fused
