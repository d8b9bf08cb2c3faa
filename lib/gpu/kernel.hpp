// nvcc reads this header as C++17.
#pragma once

#include <array>

#include "contract.h"

namespace ptycho::gpu {

#define PTYCHO_ENUMERATOR(name) name,
enum class Kernel { PTYCHO_KERNELS(PTYCHO_ENUMERATOR) };
#undef PTYCHO_ENUMERATOR

#define PTYCHO_NAME(name) #name,
inline constexpr std::array kernel_names{PTYCHO_KERNELS(PTYCHO_NAME)};
#undef PTYCHO_NAME

}  // namespace ptycho::gpu
