#include "devices/fft_trial.hpp"

#include <algorithm>
#include <limits>

#include "core/error.hpp"
#include "verify/benchmark.hpp"
#include "verify/trace.hpp"

namespace ptycho {
namespace {

struct PathRun {
    reference::Trace trace;
    double iteration_s = std::numeric_limits<double>::infinity();
};

/// The iterations that are compared also compile the kernels, before any is timed.
PathRun run_fft_path(Backend& backend, const Layout& layout, DeviceBudget budget,
                     const std::function<double()>& clock_s) {
    constexpr double budget_s = 0.04;
    const auto stages = benchmark_stages(backend, layout, budget);
    benchmark_iteration(*stages);
    PathRun run{.trace = {reference::snapshot("an iteration", *stages)}};
    const double start_s = clock_s();
    for (int round = 0; round < 2 || clock_s() - start_s < budget_s; ++round) {
        const double before_s = clock_s();
        benchmark_iteration(*stages);
        static_cast<void>(stages->take_residuals());
        run.iteration_s = std::min(run.iteration_s, clock_s() - before_s);
    }
    return run;
}

}  // namespace

FftTrial try_fft_paths(Backend& backend, const Layout& layout, DeviceBudget budget,
                       const std::function<double()>& clock_s) {
    constexpr double agreement = 1e-3;  // rounding leaves about 1e-6, and a wrong term 1e-2 or more
    try {
        budget.fuse = false;
        const PathRun library = run_fft_path(backend, layout, budget, clock_s);
        budget.fuse = true;
        const PathRun fused = run_fft_path(backend, layout, budget, clock_s);
        if (const double apart = reference::difference(fused.trace, library.trace, agreement).relative;
            apart > agreement)
            return {.fault = cat("the fused path differs from the library's by ", apart)};
        const auto frames = static_cast<double>(layout.windows.size());
        return {fused.iteration_s / frames, library.iteration_s / frames, ""};
    } catch (...) {
        return {.fault = cat("the trial of the two paths failed (", current_error().what(), ")")};
    }
}

FftVerdict judge_fft_trials(std::span<const FftTrial> trials) {
    constexpr double tie = 1.05;  // so that noise does not decide between paths that are about as fast
    double fused_s = 0;
    double library_s = 0;
    for (const FftTrial& trial : trials) {
        if (!trial.fault.empty()) return {false, true, trial.fault};
        fused_s += trial.fused_s;
        library_s += trial.library_s;
    }
    if (library_s == 0) return {false, false, "the plan leaves no memory for a trial"};
    return {fused_s <= tie * library_s, false,
            cat("the paths agree, and the fused one takes ", rounded(fused_s / library_s, 2), " x the library's time")};
}

}  // namespace ptycho
