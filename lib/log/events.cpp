#include "log/events.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <iomanip>
#include <mutex>

#include "core/version.hpp"
#include "log/log.hpp"

namespace ptycho::events {
namespace {

struct Stream {
    std::recursive_mutex mutex;
    bool open = false;
    std::string outcome;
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

struct Character {
    unsigned code = 0xFFFD;
    std::size_t bytes = 1;
};

Character first_character(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
    if (bytes == 0) return {lead, 1};
    if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
    unsigned code = lead & (0x7FU >> bytes);
    for (const char c : text.substr(1, bytes - 1)) {
        const unsigned byte = static_cast<unsigned char>(c);
        if (byte >> 6U != 2) return {};
        code = code << 6U | (byte & 0x3FU);
    }
    constexpr std::array least{0x80U, 0x800U, 0x10000U};
    const bool surrogate = code >> 11U == 0x1B;
    return code < least.at(bytes - 2) || code > 0x10FFFF || surrogate ? Character{} : Character{code, bytes};
}

}  // namespace

std::string json_text(std::string_view text) {
    std::string json = "\"";
    while (!text.empty()) {
        const auto [code, bytes] = first_character(text);
        if (code == '"' || code == '\\') json += '\\';
        if ((code >= 0x20 && code < 0x7F) || code > 0xFFFF)
            json += text.substr(0, bytes);
        else
            json += cat("\\u", std::hex, std::setw(4), std::setfill('0'), code);
        text.remove_prefix(bytes);
    }
    return json + '"';
}

void start(const std::string& command, int ranks) {
    std::signal(SIGPIPE, SIG_IGN);  // a reader that has gone must not take the solve with it
    const std::scoped_lock lock(stream().mutex);
    stream().open = true;
    emit("start", cat(R"("format":)", format_version, R"(,"version":)", json_text(program_version), R"(,"command":)",
                      json_text(command), R"(,"ranks":)", ranks));
}

void emit(std::string_view event, const std::string& members) {
    const std::scoped_lock lock(stream().mutex);
    if (!stream().open) return;
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    if (written(cat(R"({"event":")", event, R"(","time_s":)", std::fixed, std::setprecision(3), now.count(), ',',
                    members, "}\n")))
        return;
    stream().open = false;
    log::warning(cat("standard output could not be written (", std::generic_category().message(errno),
                     "); the job goes on without JSON lines"));
}

void set_outcome(const std::string& members) {
    const std::scoped_lock lock(stream().mutex);
    stream().outcome = ',' + members;
}

void end(ExitStatus status, const std::vector<std::string>& messages) {
    std::vector<std::string> texts;
    texts.reserve(messages.size());
    for (const std::string& message : messages) texts.push_back(json_text(message));
    const char* const unfinished = status == ExitStatus::stopped ? "stopped" : "failed";
    const std::scoped_lock lock(stream().mutex);
    emit(status == ExitStatus::done ? "done" : unfinished,
         cat(R"("status":)", static_cast<int>(status), R"(,"messages":[)", join(texts, ","), ']', stream().outcome));
    stream().open = false;
}

}  // namespace ptycho::events
