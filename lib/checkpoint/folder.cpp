#include "checkpoint/folder.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "core/error.hpp"
#include "core/stopwatch.hpp"

namespace ptycho::checkpoint {
namespace {

namespace fs = std::filesystem;

bool holds_work(const fs::path& file) {
    const fs::path kind = file.extension();
    return kind == ".answer" || kind == ".state" || kind == ".before";
}

std::vector<fs::path> files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error))
        files.push_back(at->path());
    return files;
}

}  // namespace

Folder::Folder(const Config& config) {
    if (!config.checkpoint.enabled) return;
    const fs::path& result = config.output.file;
    if (config.checkpoint.folder.empty()) {
        path_ = result.string() + ".checkpoint";
        return;
    }
    // Jobs that share a folder may have results of one name.
    std::error_code unknown;
    const std::string place = fs::weakly_canonical(result.parent_path(), unknown).string();
    path_ = config.checkpoint.folder /
            cat(result.filename().string(), '-', std::hex, checksum(std::as_bytes(std::span(place))), ".checkpoint");
}

bool Folder::has_plan() const {
    return in_use() &&
           std::ranges::any_of(plans(), [](const fs::path& file) { return access(file.c_str(), F_OK) == 0; });
}

std::size_t Folder::work_bytes() const {
    std::size_t bytes = 0;
    for (const fs::path& file : files_in(path_)) {
        std::error_code gone;
        const std::size_t size = fs::file_size(file, gone);
        if (holds_work(file) && !gone) bytes += size;
    }
    return bytes;
}

void Folder::require_writable(int rank) const {
    std::error_code error;
    fs::create_directories(path_, error);
    const fs::path trial = path_ / cat("trial-", rank, ".part");
    if (!error && !OpenFile(std::fopen(trial.c_str(), "wbe"))) error = {errno, std::generic_category()};
    if (error)
        throw InputError("rank ", rank, " cannot write checkpoints to ", path_.string(), " (", error.message(),
                         "); choose another checkpoint.folder");
    unlink(trial.c_str());
}

void Folder::remove_unfinished() const {
    for (const fs::path& file : files_in(path_))
        if (file.extension() == ".part") unlink(file.c_str());
}

void Folder::clear() const {
    if (!in_use()) return;
    for (const fs::path& file : {plans()[1], plans()[0], writing(), failed()}) unlink(file.c_str());
    for (const fs::path& file : files_in(path_))
        if (holds_work(file)) unlink(file.c_str());
    remove_unfinished();
}

void Folder::remove() const {
    if (!in_use()) return;
    clear();
    unlink(lock().c_str());
    rmdir(path_.c_str());
}

FolderLock::FolderLock(const Folder& folder) : file_(std::fopen(folder.lock().c_str(), "abe")) {
    for (const Stopwatch watch; file_ && flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
        if (watch.elapsed_s() > 3)
            throw InputError("another run is using the checkpoint ", folder.path().string(),
                             "; wait for it to end, or choose another output.file");
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
}

}  // namespace ptycho::checkpoint
