#include "stitch/scratch_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

#include "core/error.hpp"

namespace ptycho {
namespace {

/// Repeats pread or pwrite until all is done. Returns 0 or the error's code.
template <class Byte, class Call>
int transfer_all(Call call, int file, std::size_t offset, std::span<Byte> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t more = call(file, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
        if (more == 0) return EIO;
        if (more > 0)
            done += more;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

}  // namespace

ScratchFile::ScratchFile(std::filesystem::path folder) : folder_(std::move(folder)) {
    // Network file systems have no O_TMPFILE.
    std::string name = folder_ / ".ptycho-dm-XXXXXX";
    file_ = mkostemp(name.data(), O_CLOEXEC);
    if (file_ < 0) fail("made", errno);
    unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(file_); }

void ScratchFile::write(std::size_t offset, std::span<const std::byte> bytes) const {
    if (const int code = transfer_all(pwrite, file_, offset, bytes); code != 0) fail("written", code);
}

void ScratchFile::read(std::size_t offset, std::span<std::byte> bytes) const {
    if (const int code = transfer_all(pread, file_, offset, bytes); code != 0) fail("read", code);
}

void ScratchFile::fail(const char* action, int code) const {
    throw RunError("the scratch file in ", folder_.string(), " could not be ", action, " (",
                   std::generic_category().message(code),
                   "); check the folder's free space, or put output.file on another disk");
}

}  // namespace ptycho
