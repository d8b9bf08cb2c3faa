#pragma once

#include <filesystem>
#include <string>

namespace ptycho {

/// A file that is written under a temporary name beside its target, and takes the target's name only when whole.
/// If it never does, it is removed.
class PendingFile {
public:
    /// Makes the folder if need be. Throws an InputError if nothing can be written there.
    explicit PendingFile(const std::filesystem::path& target);
    PendingFile(const PendingFile&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;
    ~PendingFile();

    [[nodiscard]] const std::filesystem::path& path() const { return temporary_; }

    /// Syncs and renames. If the target may not or cannot be replaced, both files are kept and an error names them.
    void commit(bool overwrite);

private:
    std::filesystem::path target_;
    std::filesystem::path temporary_;
    bool keep_ = false;
};

/// Throws an InputError now if a PendingFile for this target would fail later. `remedy` tells how to allow overwriting.
void require_writable(const std::filesystem::path& target, bool overwrite, const std::string& remedy);

}  // namespace ptycho
