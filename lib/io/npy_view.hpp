#pragma once

#include <filesystem>

#include "io/handle.hpp"

namespace ptycho::h5 {

/// An HDF5 file in memory, with nothing in it.
Handle empty_view();

/// An HDF5 file in memory whose one dataset, /array, has the values of a .npy file as its external storage.
Handle npy_view(const std::filesystem::path& path);

}  // namespace ptycho::h5
