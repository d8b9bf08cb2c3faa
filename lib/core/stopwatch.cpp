#include "core/stopwatch.hpp"

#include <algorithm>
#include <limits>

namespace ptycho {

double best_time_s(const std::function<void(int)>& run) {
    constexpr double round_s = 0.2;
    run(1);  // compiles kernels and touches memory
    Stopwatch watch;
    run(1);
    const int repeats = static_cast<int>(std::clamp(round_s / watch.lap_s(), 1.0, 1e5));
    double best = std::numeric_limits<double>::infinity();
    for (int round = 0; round < 5; ++round) {
        run(repeats);
        best = std::min(best, watch.lap_s() / repeats);
    }
    return best;
}

}  // namespace ptycho
