#include <iostream>

#include "command_line.hpp"
#include "log/events.hpp"
#include "log/log.hpp"
#include "parallel/cores.hpp"
#include "parallel/stop.hpp"

namespace {

using namespace ptycho;  // NOLINT(google-build-using-namespace)

ExitStatus report(const Error& error) {
    const auto write = error.status() == ExitStatus::stopped ? log::info : log::error;
    for (const std::string& mistake : error.mistakes()) write(mistake);
    events::end(error.status(), error.mistakes());
    return error.status();
}

ExitStatus run(int argc, const char* const* argv) {
    allow_all_places();
    stop::watch_signals();
    const MpiSession session;
    const Communicator world;
    try {
        Command command;
        world.together([&] { command = parse_command_line(argc, argv); });
        command(world);
        world.on_root([] {
            if (!std::cout.flush()) throw RunError("standard output could not be written; check where it leads");
        });
        events::end(ExitStatus::done, {});
        return ExitStatus::done;
    } catch (const JobError& error) {
        if (world.is_root()) report(error);
        world.together([] {});  // a launcher ends the job when any rank leaves, so none may before the message is out
        return error.status();
    } catch (...) {
        const ExitStatus status = report(current_error());
        if (world.size() > 1) world.abort(status);
        return status;
    }
}

}  // namespace

int main(int argc, char** argv) {
    try {
        return static_cast<int>(run(argc, argv));
    } catch (...) {
        return static_cast<int>(report(current_error()));
    }
}
