#include "io/pending_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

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

fs::path temporary_of(const fs::path& target) { return target.string() + ".writing.part"; }

int create_beside(const fs::path& target, const fs::path& path) {
    std::error_code ignored;  // open() gives the reason
    fs::create_directories(fs::absolute(target).parent_path(), ignored);
    unlink(path.c_str());
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file < 0) throw InputError(target.string(), " cannot be written (", reason(), "); choose another place for it");
    return file;
}

}  // namespace

PendingFile::PendingFile(const fs::path& target)
    : target_(fs::absolute(target)), temporary_(temporary_of(target_)), file_(create_beside(target_, temporary_)) {}

PendingFile::~PendingFile() {
    const bool left = is_mine();
    close(file_);
    if (left) unlink(temporary_.c_str());
}

bool PendingFile::is_mine() const {
    struct stat mine {};
    struct stat named {};
    return fstat(file_, &mine) == 0 && stat(temporary_.c_str(), &named) == 0 && mine.st_ino == named.st_ino;
}

void PendingFile::commit(bool overwrite) {
    if (!is_mine())
        throw RunError(target_.string(), " was not written, as another run has begun to write it; let that one end");
    if (!synced(temporary_))
        throw RunError(target_.string(), " could not be written (", reason(), "); check the folder's free space");
    if (overwrite ? rename(temporary_.c_str(), target_.c_str()) == 0 : renamed_if_free(temporary_, target_)) {
        synced(target_.parent_path());
        return;
    }
    const std::string cause = reason();
    const fs::path kept = first_own_name(target_.string() + ".new", "other", [](const fs::path&) { return false; });
    if (!renamed_if_free(temporary_, kept))
        throw RunError(target_.string(), " could not be written (", cause, "); check the folder");
    throw RunError(target_.string(), " was left as it is (", cause, "); the new file is whole, so rename it from ",
                   kept.string());
}

void PendingFile::discard(const fs::path& target) { unlink(temporary_of(target).c_str()); }

void require_writable(const fs::path& target) {
    std::error_code ignored;
    if (fs::is_directory(target, ignored) || !target.has_filename())
        throw InputError(target.string(), " is a folder; name a file in it");
    if (fs::exists(target, ignored) && !fs::is_regular_file(target, ignored))
        throw InputError(target.string(), " is not an ordinary file; choose another name");
    const fs::path trial = target.string() + ".testing.part";  // as long as the temporary name, which may be in use
    close(create_beside(target, trial));
    unlink(trial.c_str());
}

bool may_replace(const fs::path& target, OwnKind is_own) {
    std::error_code unknown;
    return !fs::exists(target, unknown) || fs::file_size(target, unknown) == 0 || is_own(target);
}

void require_replaceable(const fs::path& target, bool overwrite, const std::string& remedy, OwnKind is_own,
                         const std::string& kind) {
    if (std::error_code absent; fs::is_regular_file(target, absent)) {
        if (!may_replace(target, is_own))
            throw InputError(target.string(), " already exists, and is not a ", kind,
                             " of this program, so it is never replaced; choose another name, or move that file");
        if (!overwrite) throw InputError(target.string(), " already exists; choose another name, or ", remedy);
    }
    require_writable(target);
}

fs::path first_own_name(const fs::path& usual, const std::string& word,
                        const std::function<bool(const fs::path&)>& is_own) {
    fs::path path = usual;
    for (int k = 1;; ++k) {
        std::error_code absent;
        const fs::file_status status = fs::symlink_status(path, absent);
        if (!fs::exists(status) || (fs::is_regular_file(status) && is_own(path))) return path;
        path = fs::path(usual).replace_extension(cat('.', word, k > 1 ? cat('-', k) : "", usual.extension().string()));
    }
}

std::string first_bytes(const fs::path& path, std::size_t most) {
    std::string bytes(most, '\0');
    bytes.resize(std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(most)).gcount());
    return bytes;
}

void write_file(const fs::path& target, std::string_view bytes) {
    PendingFile pending(target);
    std::ofstream out(pending.path(), std::ios::binary);
    out << bytes;
    out.close();
    if (!out) throw RunError(target.string(), " could not be written; check the folder's free space");
    pending.commit(true);
}

}  // namespace ptycho
