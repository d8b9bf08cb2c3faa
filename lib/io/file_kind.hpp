#pragma once

#include <filesystem>

namespace ptycho {

enum class FileKind { hdf5, npy, tiff, other };

/// By the file's first bytes. Throws an InputError if it is unreadable, or in a known format that is not read.
FileKind kind_of(const std::filesystem::path& path);

}  // namespace ptycho
