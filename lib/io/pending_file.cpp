#include "io/pending_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

std::string reason() { return std::generic_category().message(errno); }

bool synced(const fs::path& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const bool done = fsync(file) == 0 || errno == EINVAL;  // not every file system can
    close(file);
    return done;
}

/// link() refuses an existing target in one step, on network file systems too. Some have no links at all.
bool renamed_if_free(const fs::path& from, const fs::path& to) {
    if (link(from.c_str(), to.c_str()) == 0) return unlink(from.c_str()) == 0;
    if (fs::exists(to)) {
        errno = EEXIST;
        return false;
    }
    return rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace

PendingFile::PendingFile(const fs::path& target) : target_(fs::absolute(target)) {
    std::error_code ignored;  // open() gives the reason
    fs::create_directories(target_.parent_path(), ignored);
    for (int attempt = getpid();; ++attempt) {
        temporary_ = cat(target_.string(), '.', attempt, ".part");
        const int file = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            return;
        }
        if (errno != EEXIST)
            throw InputError(target_.string(), " cannot be written (", reason(), "); choose another place for it");
    }
}

PendingFile::~PendingFile() {
    if (!keep_) unlink(temporary_.c_str());
}

void PendingFile::commit(bool overwrite) {
    if (!synced(temporary_))
        throw RunError(target_.string(), " could not be written (", reason(), "); check the folder's free space");
    keep_ = true;
    if (!(overwrite ? rename(temporary_.c_str(), target_.c_str()) == 0 : renamed_if_free(temporary_, target_)))
        throw RunError(target_.string(), " was left as it is (", reason(),
                       "); the new file is whole, so rename it from ", temporary_.string());
    synced(target_.parent_path());
}

void require_writable(const fs::path& target, bool overwrite, const std::string& remedy) {
    std::error_code ignored;
    if (fs::is_directory(target, ignored) || !target.has_filename())
        throw InputError(target.string(), " is a folder; name a file in it");
    if (fs::exists(target, ignored) && !fs::is_regular_file(target, ignored))
        throw InputError(target.string(), " is not an ordinary file; choose another name");
    if (!overwrite && fs::exists(target, ignored))
        throw InputError(target.string(), " already exists; choose another name, or ", remedy);
    const PendingFile trial(target);
}

}  // namespace ptycho
