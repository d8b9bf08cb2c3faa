#include "job/diagnostics.hpp"

#include <algorithm>

#include "core/host.hpp"
#include "log/events.hpp"
#include "log/log.hpp"

namespace ptycho {

Diagnostics::Diagnostics() { log::take_warnings(); }

void Diagnostics::gather(const Communicator& world) {
    own.peak_host_bytes = peak_resident_bytes();
    ranks = world.all_gather(own);
    for (const auto& of_rank : world.all_gather(warnings()))
        for (const std::string& warning : of_rank)
            if (note(warning)) events::emit("warning", {{"message", warning}});
}

const std::vector<std::string>& Diagnostics::warnings() {
    for (const std::string& warning : log::take_warnings()) note(warning);
    return warnings_;
}

bool Diagnostics::note(const std::string& warning) {
    const bool is_new = std::ranges::count(warnings_, warning) == 0;
    if (is_new) warnings_.push_back(warning);
    return is_new;
}

void Diagnostics::distrust(const std::string& warning) {
    trusted = false;
    lower_verdict(Quality::bad, warning);
}

void Diagnostics::lower_verdict(Quality to, const std::string& warning) {
    verdict = std::max(verdict, to);
    log::warning(warning);
}

void Diagnostics::give_up(const std::string& reason) {
    hopeless = true;
    throw RunError(reason);
}

void Diagnostics::clock(const std::string& phase) {
    const auto known = std::ranges::find(timings_s, phase, &std::pair<std::string, double>::first);
    (known != timings_s.end() ? *known : timings_s.emplace_back(phase, 0)).second += watch_.lap_s();
}

}  // namespace ptycho
