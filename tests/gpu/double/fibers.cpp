#include "fibers.hpp"

#include <ucontext.h>

#include <cstdlib>
#include <deque>
#include <vector>

namespace cuda_double {
namespace {

struct Fiber {
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(64U << 10U);
    bool ended = false;
};

ucontext_t scheduler;
Fiber* running = nullptr;
const std::function<void()>* fiber_body = nullptr;

/// A fiber serves one group after another.
void serve() {
    for (;;) {
        (*fiber_body)();
        running->ended = true;
        wait_at_barrier();
    }
}

Fiber& fiber_at(std::size_t index) {
    static std::deque<Fiber> fibers;
    if (index < fibers.size()) return fibers[index];
    Fiber& fiber = fibers.emplace_back();
    getcontext(&fiber.context);
    fiber.context.uc_stack.ss_sp = fiber.stack.data();
    fiber.context.uc_stack.ss_size = fiber.stack.size();
    makecontext(&fiber.context, serve, 0);
    return fiber;
}

/// Whether it came to its end, and not to a barrier.
bool take_turn(Fiber& fiber) {
    running = &fiber;
    fiber.ended = false;
    swapcontext(&scheduler, &fiber.context);
    running = nullptr;
    return fiber.ended;
}

}  // namespace

void wait_at_barrier() {
    if (running == nullptr) std::abort();  // another thread of the group met no barrier
    swapcontext(&running->context, &scheduler);
}

void run_in_turns(int threads, const std::function<void()>& body, void (*enter)(int)) {
    fiber_body = &body;
    for (bool ended = false, first_round = true; !ended; first_round = false) {
        enter(threads - 1);
        ended = take_turn(fiber_at(0));
        for (int thread = threads - 2; thread >= 0; --thread) {
            enter(thread);
            if (ended && first_round)
                body();  // a kernel without barriers needs no fibers
            else if (take_turn(fiber_at(threads - 1 - thread)) != ended)
                std::abort();  // the threads met different numbers of barriers
        }
    }
}

}  // namespace cuda_double
