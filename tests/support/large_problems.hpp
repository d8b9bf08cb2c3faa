#pragma once

#include "core/text.hpp"
#include "verify/comparison.hpp"

namespace ptycho::reference {

/// Each side from 64 to 512, as rows and as columns. They are too large for the reference, so they serve to compare a
/// back end's own FFT passes with a library's.
inline std::vector<Problem> large_problems() {
    std::vector<Problem> problems;
    for (const Shape frame : {Shape{64, 512}, Shape{128, 256}, Shape{256, 128}, Shape{512, 64}}) {
        const ForwardModel model{frame, frame.rows == 256 ? 3 : 1, false};
        problems.emplace_back(cat(frame, ", fused against the library"), model, 3, 400 * model.wave_size())
            .count_photons();
    }
    return problems;
}

/// How the back end's trace differs from the one that `other` gives with its FFT library.
inline Difference compare_with_library(Backend& backend, Backend& other, const Problem& problem) {
    DeviceBudget unfused = problem.budget;
    unfused.fuse = false;
    const Trace found = trace_stages(*backend.make_stages(problem.layout, problem.budget), problem);
    return difference(found, trace_stages(*other.make_stages(problem.layout, unfused), problem), tolerance);
}

}  // namespace ptycho::reference
