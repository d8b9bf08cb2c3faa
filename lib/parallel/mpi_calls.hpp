// For this folder's sources alone.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>

#include "parallel/communicator.hpp"

namespace ptycho {

inline void check(int status, const char* call) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    throw RunError(call, " failed: ", text.data());
}

/// MPI counts in int.
template <class T, class Transfer>
void in_pieces(std::span<T> values, Transfer transfer) {
    constexpr std::size_t most = (std::size_t{1} << 30U) / sizeof(T);
    for (std::size_t at = 0; at < values.size(); at += most)
        transfer(values.data() + at, static_cast<int>(std::min(most, values.size() - at)));
}

struct Communicator::Handle {
    MPI_Comm id = MPI_COMM_WORLD;

    Handle() = default;
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() {
        if (id != MPI_COMM_WORLD) MPI_Comm_free(&id);
    }
};

}  // namespace ptycho
