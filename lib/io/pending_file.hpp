#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace ptycho {

/// A file that is written under a temporary name beside its target, and takes the target's name only when whole.
/// If it never does, it is removed. The name is always the same, so the next run clears away what a kill leaves.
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

    /// Removes what a killed run has left of this target.
    static void discard(const std::filesystem::path& target);

private:
    [[nodiscard]] bool is_mine() const;
    std::filesystem::path target_;
    std::filesystem::path temporary_;
    int file_ = -1;  ///< tells this temporary file from another run's of the same name
};

/// Throws an InputError now if a PendingFile for this target would fail later.
void require_writable(const std::filesystem::path& target);

/// Whether a file that a command may overwrite is of the kind that it writes.
using OwnKind = bool (*)(const std::filesystem::path&);
/// False for a file that holds something else.
bool may_replace(const std::filesystem::path& target, OwnKind is_own);
/// As require_writable, and the target must be free, or else `overwrite` true and the file of the command's own `kind`.
/// `remedy` tells how to allow overwriting.
void require_replaceable(const std::filesystem::path& target, bool overwrite, const std::string& remedy, OwnKind is_own,
                         const std::string& kind);

/// For NAME.ext, the first of itself, NAME.word.ext, NAME.word-2.ext, ... that is free, or an ordinary file and
/// `is_own`.
std::filesystem::path first_own_name(const std::filesystem::path& usual, const std::string& word,
                                     const std::function<bool(const std::filesystem::path&)>& is_own);

/// The start of a file; empty if it cannot be read.
std::string first_bytes(const std::filesystem::path& path, std::size_t most);
/// Through a PendingFile, over whatever is there.
void write_file(const std::filesystem::path& target, std::string_view bytes);

}  // namespace ptycho
