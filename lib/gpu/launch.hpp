#pragma once

#include <tuple>
#include <type_traits>

#include "gpu/buffers.hpp"
#include "signatures.h"

namespace ptycho::gpu {

/// What the host passes for a kernel's parameter, or for all of them.
template <class T>
struct OnHost : std::type_identity<T> {};
template <>
struct OnHost<kernels::float2> : std::type_identity<Complex> {};
template <class T>
struct OnHost<T*> : std::type_identity<Array<typename OnHost<std::remove_const_t<T>>::type>> {};
template <class... Parameters>
struct OnHost<void(Parameters...)> : std::type_identity<void(typename OnHost<Parameters>::type...)> {};

#define PTYCHO_SIGNATURE(name) OnHost<decltype(kernels::name)>::type*,
template <Kernel Name>
using Signature = std::tuple_element_t<static_cast<int>(Name), std::tuple<PTYCHO_KERNELS(PTYCHO_SIGNATURE) void*>>;
#undef PTYCHO_SIGNATURE

/// The runtimes take arguments as bare bytes, so this compiles only if each has exactly its parameter's type.
template <Kernel Name, class... Values>
    requires std::is_same_v<Signature<Name>, void (*)(Values...)>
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
