#include "log/events.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cmath>
#include <csignal>
#include <mutex>

#include "core/version.hpp"
#include "log/log.hpp"

namespace ptycho::events {
namespace {

struct Stream {  // NOLINT(bugprone-exception-escape): Json's destructor may allocate
    std::recursive_mutex mutex;
    bool open = false;
    Json last_members = Json::object();
};

Stream& stream() {
    static Stream only;
    return only;
}

/// Not through std::cout, whose failure would fail the job.
bool written(std::string_view line) {
    while (!line.empty()) {
        const ssize_t count = ::write(STDOUT_FILENO, line.data(), line.size());
        if (count >= 0) {
            line.remove_prefix(count);
        } else if (errno == EAGAIN) {
            pollfd output{STDOUT_FILENO, POLLOUT, 0};
            poll(&output, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

}  // namespace

void start(const std::string& command, int ranks) {
    std::signal(SIGPIPE, SIG_IGN);  // a reader that has gone must not take the solve with it
    const std::scoped_lock lock(stream().mutex);
    stream().open = true;
    emit("start", {{"format", format_version}, {"version", program_version}, {"command", command}, {"ranks", ranks}});
}

void emit(std::string_view event, const Json& members) {
    const std::scoped_lock lock(stream().mutex);
    if (!stream().open) return;
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    Json line{{"event", event}, {"time_s", std::round(1000 * now.count()) / 1000}};
    line.update(members);
    // In ASCII, as some readers end a line at U+2028.
    if (written(line.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n')) return;
    stream().open = false;
    log::warning(cat("standard output could not be written (", std::generic_category().message(errno),
                     "); the job goes on without JSON lines"));
}

void set_last_members(const Json& members) {
    const std::scoped_lock lock(stream().mutex);
    stream().last_members = members;
}

void end(ExitStatus status, const std::vector<std::string>& messages) {
    const char* const unfinished = status == ExitStatus::stopped ? "stopped" : "failed";
    const std::scoped_lock lock(stream().mutex);
    Json members{{"status", status}, {"messages", messages}};
    members.update(stream().last_members);
    emit(status == ExitStatus::done ? "done" : unfinished, members);
    stream().open = false;
}

}  // namespace ptycho::events
