#pragma once

#include <tuple>
#include <type_traits>

#include "gpu/buffers.hpp"
#include "signatures.h"

namespace ptycho::gpu {

/// The runtimes take arguments as bare bytes, so this compiles only if each has exactly its parameter's type.
template <Kernel Name, class... Values>
    requires std::is_same_v<std::tuple_element_t<static_cast<int>(Name), kernels::Signatures<Array>>,
                            void (*)(Values...)>
void launch_for_side(int side, Device& device, Grid grid, const Values&... values) {
    const auto plain = []<class T>(const T& value) {
        if constexpr (std::is_base_of_v<Buffer, T>)
            return value.handle();
        else
            return value;
    };
    [&](auto... plains) {
        device.enqueue({Name, side}, grid, {Argument{&plains, sizeof plains}...});
    }(plain(values)...);
}

/// The same for a kernel that is not fused.
template <Kernel Name, class... Values>
    requires(Name < first_fused_kernel) &&
            requires(Device& device, const Values&... values) { launch_for_side<Name>(0, device, {}, values...); }
void launch(Device& device, Grid grid, const Values&... values) {
    launch_for_side<Name>(0, device, grid, values...);
}

}  // namespace ptycho::gpu
