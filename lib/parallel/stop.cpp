#include "parallel/stop.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <thread>
#include <utility>

#include "core/error.hpp"

namespace ptycho::stop {
namespace {

struct Requests {
    std::atomic<bool> listening = false;
    std::atomic<const char*> cause = nullptr;
    std::atomic<double> deadline_s = std::numeric_limits<double>::infinity();

    void note(const char* reason) {
        const char* none = nullptr;
        cause.compare_exchange_strong(none, reason);
    }
};

Requests& requests() {
    static Requests all;
    return all;
}

double unix_time_s() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void act_as_usual(int signal) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
    std::raise(signal);
    pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

void await_signals(sigset_t signals) {
    bool interrupted = false;
    for (int signal = 0; sigwait(&signals, &signal) == 0;) {
        if (signal == SIGUSR1)
            requests().note("SIGUSR1");
        else if (!requests().listening || (signal == SIGINT && std::exchange(interrupted, true)))
            act_as_usual(signal);
        else
            requests().note(signal == SIGINT ? "SIGINT" : "SIGTERM");
    }
}

}  // namespace

void watch_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::thread(await_signals, signals).detach();
    std::signal(SIGXFSZ, SIG_IGN);  // a file past its limit is then an error like a full disk
}

void listen(double margin_s) {
    if (requests().listening.exchange(true)) return;
    const char* const end = std::getenv("SLURM_JOB_END_TIME");
    const double end_s = end != nullptr ? std::strtod(end, nullptr) : 0;
    // A job that outlives its end time has had its limit raised. Stopping at once would requeue it for ever.
    if (const double left_s = end_s - unix_time_s(); left_s > 0)
        requests().deadline_s = end_s - std::min(margin_s, left_s / 2);
}

void request() { requests().note("a request to another rank"); }

bool requested() {
    if (unix_time_s() >= requests().deadline_s) requests().note("the nearness of SLURM's end time");
    return requests().listening && requests().cause != nullptr;
}

std::string cause() { return requested() ? requests().cause.load() : "nothing"; }

void obey() {
    if (requested()) throw Stopped("stopped by ", cause(), "; the same command resumes");
}

}  // namespace ptycho::stop
