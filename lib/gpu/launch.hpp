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
void launch(Device& device, Grid grid, const Values&... values) {
    const auto plain = []<class T>(const T& value) {
        if constexpr (std::is_base_of_v<Buffer, T>)
            return value.handle();
        else
            return value;
    };
    [&](auto... plains) { device.enqueue(Name, grid, {Argument{&plains, sizeof plains}...}); }(plain(values)...);
}

}  // namespace ptycho::gpu
