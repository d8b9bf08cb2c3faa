#include "parallel/switchboard.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

namespace ptycho {
namespace {

/// The last byte of a call. Only a note has more.
enum class Signal : std::uint8_t { message, note, end, failure };

constexpr std::size_t most_notes_in_flight = 4;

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
    // Nothing is thrown within, so no pulse throws either. Pulses count the ranks that are stopping.
    world_.together(
        [&](const Pulse& pulse) {
            pulse_ = pulse;
            attempt(work);
            if (!world_.is_root()) send_signal(world_, stopping_ ? Signal::failure : Signal::end, 0);
            await([&] { return notes_in_flight() == 0; });
            for (; world_.is_root() && ended_ < world_.size() - 1; take_call()) await_sender();
            pulse(stopping_ ? 1 : 0);
        },
        [&](double stopping) { stopping_ = stopping_ || stopping > 0; });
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

void Switchboard::tell(Bytes note) {
    if (notes_in_flight() == most_notes_in_flight) return;
    note.push_back(static_cast<std::byte>(Signal::note));
    notes_.push_back(world_.post(std::move(note), 0));
}

bool Switchboard::serve() {
    beat();
    notes_in_flight();  // a long note moves only while its sender is in MPI
    int calls = 0;
    while (world_.is_root() && calls < world_.size() && take_call()) ++calls;
    if (stopping_) throw CalledOff{};
    return calls > 0;
}

void Switchboard::beat() {
    if (since_beat_.elapsed_s() < 0.02) return;
    since_beat_ = {};
    pulse_(stopping_ ? 1 : 0);
}

void Switchboard::await(const std::function<bool()>& ready) {
    for (int tries = 1; !ready(); ++tries) {
        beat();
        std::this_thread::sleep_for(std::chrono::microseconds(std::min(50 * tries, 2000)));
    }
}

void Switchboard::await_sender() {
    await([&] { return world_.sender().has_value(); });
}

std::size_t Switchboard::notes_in_flight() {
    while (!notes_.empty() && notes_.front()()) notes_.pop_front();
    return notes_.size();
}

bool Switchboard::take_call() {
    const auto rank = world_.sender();
    if (!rank) return false;
    Bytes call;
    world_.receive(call, *rank);
    const auto signal = static_cast<Signal>(call.back());
    if (signal == Signal::note) {
        if (!stopping_) attempt([&] { answer_(*rank, std::span(call).first(call.size() - 1)); });
        return true;
    }
    if (signal != Signal::message) {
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
