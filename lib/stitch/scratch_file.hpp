#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace ptycho {

/// A file with no name, which vanishes with the process however that ends. Failures are RunErrors.
class ScratchFile {
public:
    explicit ScratchFile(std::filesystem::path folder);
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile();

    void write(std::size_t offset, std::span<const std::byte> bytes) const;
    void read(std::size_t offset, std::span<std::byte> bytes) const;

private:
    [[noreturn]] void fail(const char* action, int code) const;

    std::filesystem::path folder_;
    int file_ = -1;
};

}  // namespace ptycho
