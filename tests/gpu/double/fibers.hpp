// A group's threads on one thread of the host. The state's lock guards them.
#pragma once

#include <functional>

namespace cuda_double {

/// Runs `body` for each thread, from the last to thread 0, as far as its next barrier; and so on until all have ended.
/// `enter` is told whose turn it is.
void run_in_turns(int threads, const std::function<void()>& body, void (*enter)(int));

/// Ends the running thread's turn.
void wait_at_barrier();

}  // namespace cuda_double
