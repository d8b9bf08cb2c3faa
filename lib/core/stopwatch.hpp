#pragma once

#include <chrono>
#include <functional>

namespace ptycho {

class Stopwatch {
public:
    [[nodiscard]] double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

    /// The time so far; the watch then starts again.
    double lap_s() {
        const double elapsed = elapsed_s();
        start_ = Clock::now();
        return elapsed;
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

/// The time of one repeat, from the best of a few rounds. `run(repeats)` must wait for its work to end.
double best_time_s(const std::function<void(int repeats)>& run);

}  // namespace ptycho
