#include "parallel/switchboard.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace ptycho {
namespace {

enum class Signal { message, end, failure };

/// Thrown through a rank's work when another rank has failed.
struct CalledOff {};

void send_signal(const Communicator& world, Signal signal, int to) { world.send(std::vector{signal}, to); }

Signal receive_signal(const Communicator& world, int from) {
    std::vector<Signal> signal;
    world.receive(signal, from);
    return signal.at(0);
}

}  // namespace

void Switchboard::run(const std::function<void()>& work) {
    // Nothing is thrown within, so no pulse throws either.
    world_.together(
        [&](const Pulse& pulse) {
            pulse_ = pulse;
            attempt(work);
            if (!world_.is_root()) send_signal(world_, stopping_ ? Signal::failure : Signal::end, 0);
            for (; world_.is_root() && ended_ < world_.size() - 1; take_call()) await_sender();
        },
        {});
    world_.together([&] {
        if (error_) std::rethrow_exception(error_);
    });
}

Switchboard::Bytes Switchboard::ask(const Bytes& question) {
    send_signal(world_, Signal::message, 0);
    // A long message would keep this rank spinning until rank 0 listens.
    await_sender();
    if (receive_signal(world_, 0) == Signal::failure) throw CalledOff{};
    world_.send(question, 0);
    await_sender();
    Bytes answer;
    const Signal outcome = receive_signal(world_, 0);
    world_.receive(answer, 0);
    if (outcome == Signal::failure) throw CalledOff{};
    return answer;
}

bool Switchboard::serve() {
    beat();
    if (!world_.is_root()) return false;
    const bool called = take_call();
    if (stopping_) throw CalledOff{};
    return called;
}

void Switchboard::beat() {
    if (since_beat_.elapsed_s() < 0.02) return;
    since_beat_ = {};
    pulse_(0);
}

void Switchboard::await_sender() {
    for (int tries = 1; !world_.sender(); ++tries) {
        beat();
        std::this_thread::sleep_for(std::chrono::microseconds(std::min(50 * tries, 2000)));
    }
}

bool Switchboard::take_call() {
    const auto rank = world_.sender();
    if (!rank) return false;
    if (const Signal signal = receive_signal(world_, *rank); signal != Signal::message) {
        ++ended_;
        stopping_ = stopping_ || signal == Signal::failure;
        return true;
    }
    const auto tell_state = [&] { send_signal(world_, stopping_ ? Signal::failure : Signal::message, *rank); };
    tell_state();
    if (stopping_) return true;
    Bytes question;
    Bytes answer;
    world_.receive(question, *rank);
    attempt([&] { answer = answer_(*rank, question); });
    tell_state();
    world_.send(answer, *rank);
    return true;
}

void Switchboard::attempt(const std::function<void()>& work) {
    try {
        work();
    } catch (const CalledOff&) {
        stopping_ = true;
    } catch (...) {
        stopping_ = true;
        if (!error_) error_ = std::current_exception();
    }
}

}  // namespace ptycho
