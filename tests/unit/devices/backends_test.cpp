#include "devices/backends.hpp"

#include <malloc.h>

#include <memory>
#include <string>
#include <vector>

#include "backend_under_test.hpp"
#include "catch.hpp"
#include "gpu/batching.hpp"
#include "split_stages.hpp"
#include "verify/comparison.hpp"
#include "verify/reference.hpp"

namespace ptycho {
namespace {

void iterate(Stages& stages, int iterations) {
    for (int i = 0; i < iterations; ++i) {
        stages.update_exit_waves({.reflection = i == 0 ? 0 : 0.9F});
        stages.update_object({});
        stages.update_probe({});
    }
}

/// Compares a solve in parts, one on each back end named, with the reference of the whole.
void check_coupled(const reference::Problem& problem, const std::vector<std::string>& names) {
    std::vector<std::unique_ptr<Backend>> parts;
    parts.reserve(names.size());
    for (const std::string& name : names) parts.push_back(backends::open(name));
    // With no memory to spare, a batch is one frame, and so needs no FFT that the probe does not.
    const auto difference = reference::difference(
        reference::trace_stages(*split_stages(problem.layout, {1, 2}, parts), problem),
        reference::trace_stages(*reference::make_stages(problem.layout), problem), reference::tolerance);
    INFO(problem.name << ", after " << difference.stage);
    CHECK(difference.relative <= reference::tolerance);
}

std::vector<reference::Problem> coupled_problems() {
    std::vector<reference::Problem> problems{{"2 modes, moving", {{19, 15}, 2, true, 3, 2, true, true}, 25, 1},
                                             {"2 modes, whole pixels, streamed", {{19, 15}, 2, false}, 25, 1}};
    problems.back().layout.streamed = true;
    return problems;
}

TEST_CASE("every stage agrees with the reference", "[backend][stages]") {
    const auto backend = backends::open(backend_under_test());
    for (const auto& problem : reference::awkward_problems()) {
        const auto difference = reference::compare(*backend, problem);
        INFO(problem.name << ", after " << difference.stage);
        CHECK(difference.relative <= reference::tolerance);
    }
}

TEST_CASE("the fused passes of each length agree with the CPU's FFT library", "[backend][fused]") {
    const auto backend = backends::open(backend_under_test());
    const auto cpu = backends::open("cpu");
    for (const auto& problem : reference::large_problems()) {
        const auto difference = reference::compare_with_library(*backend, *cpu, problem);
        INFO(problem.name << ", after " << difference.stage);
        CHECK(difference.relative <= reference::tolerance);
    }
}

TEST_CASE("fused parts can be streamed and coupled", "[backend][coupled][fused]") {
    reference::Problem problem("fused", {{64, 64}, 1, false}, 7, 1);
    problem.count_photons();
    problem.layout.streamed = true;
    check_coupled(problem, std::vector<std::string>(2, backend_under_test()));
}

TEST_CASE("fused parts with every unknown can be coupled", "[backend][coupled][fused]") {
    check_coupled({"fused", {{64, 128}, 2, true, 2, 1, true, true}, 5, 1},
                  std::vector<std::string>(2, backend_under_test()));
}

TEST_CASE("a coupled solve in three parts is the solve of the whole", "[backend][coupled]") {
    for (const auto& problem : coupled_problems())
        check_coupled(problem, std::vector<std::string>(3, backend_under_test()));
}

TEST_CASE("a part can be coupled to one on the CPU", "[backend][coupled]") {
    for (const auto& problem : coupled_problems()) check_coupled(problem, {backend_under_test(), "cpu"});
}

TEST_CASE("a coupled part needs no neighbour", "[backend][coupled]") {
    check_coupled(coupled_problems().back(), {backend_under_test()});
}

/// Calls visit(field, first, floats) on pieces of the saved fields. Those of the exit waves straddle any batches.
template <class Visit>
void for_each_saved_piece(const ProblemSize& size, Visit visit) {
    for (const Field field : all_fields) {
        const FieldInfo info = describe(field, size);
        const std::size_t step = field == Field::exit_waves ? 7 * 2 * size.model.frame.size() : 1001;
        for (std::size_t first = 0; info.role == FieldRole::saved && first < info.floats; first += step)
            visit(field, first, std::min(step, info.floats - first));
    }
}

std::vector<float> state_of(Stages& stages) {
    std::vector<float> state;
    for_each_saved_piece(stages.size(), [&](Field field, std::size_t first, std::size_t floats) {
        state.resize(state.size() + floats);
        stages.read(field, first, std::span(state).last(floats));
    });
    return state;
}

TEST_CASE("a state is in the reference's order, and stages that take it back resume to the same bits", "[backend]") {
    const auto backend = backends::open(backend_under_test());
    for (const auto& problem : reference::awkward_problems()) {
        INFO(problem.name);
        const auto begun = [&](std::unique_ptr<Stages> stages) {
            problem.load(*stages);
            iterate(*stages, 1);
            return stages;
        };
        const auto first = begun(backend->make_stages(problem.layout, problem.budget));
        const std::vector<float> state = state_of(*first);
        reference::Trace found{{"one iteration"}};
        reference::Trace expected = found;
        found[0].add(state);
        expected[0].add(state_of(*begun(reference::make_stages(problem.layout))));
        CHECK(reference::difference(found, expected, reference::tolerance).relative <= reference::tolerance);
        CHECK(describe(Field::exit_waves, first->size()).floats ==
              2 * problem.amplitudes.size() * problem.layout.model.modes);

        const auto go_on = [](Stages& stages) {
            stages.extrapolate(0.5F);
            stages.update_exit_waves({.reflection = 0.9F});
            stages.update_object({});
            return state_of(stages);
        };
        const std::vector<float> unbroken = go_on(*first);
        problem.load(*first);
        std::span rest(state);
        for_each_saved_piece(first->size(), [&](Field field, std::size_t at, std::size_t floats) {
            first->write(field, at, rest.first(floats));
            rest = rest.subspan(floats);
        });
        CHECK(rest.empty());
        CHECK((go_on(*first) == unbroken));
    }
}

TEST_CASE("streaming changes no bit", "[backend]") {
    const auto backend = backends::open(backend_under_test());
    auto problem = reference::awkward_problems().back();
    std::vector<reference::Trace> traces;
    for (const bool streamed : {false, true}) {
        problem.layout.streamed = streamed;
        traces.push_back(reference::trace_stages(*backend->make_stages(problem.layout, {1, 2}), problem));
    }
    CHECK((traces[0] == traces[1]));
}

TEST_CASE("a GPU streams 50 MB of frames and exit waves through 16 MB") {
    for (const bool subpixel : {false, true}) {
        ProblemSize size{{{64, 64}, 1, subpixel}, 1024, {320, 320}};
        CHECK(gpu::footprint(size, {16'000'000}) > 50'000'000);
        size.streamed = true;
        CHECK(gpu::footprint(size, {16'000'000}) <= 16'000'000);
    }
}

TEST_CASE("the awkward problems leave a GPU's last batch part-filled") {
    for (const auto& problem : reference::awkward_problems()) {
        INFO(problem.name);
        const std::size_t left =
            problem.layout.windows.size() % gpu::batch_frames(problem.layout.size(), problem.budget);
        CHECK((left > 0) == problem.name.ends_with("several batches"));
    }
}

TEST_CASE("allocations stay within the planned footprint, and are all released", "[backend]") {
    for (const auto& problem : reference::awkward_problems()) {
        INFO(problem.name);
        const auto backend = backends::open(backend_under_test());
        auto stages = backend->make_stages(problem.layout, problem.budget);
        problem.load(*stages);
        const std::size_t before = backend->ledger().peak_bytes();
        iterate(*stages, 2);
        stages.reset();
        const std::size_t peak = backend->ledger().peak_bytes();
        CHECK(peak == before);
        CHECK(peak <= backends::footprint(backend_under_test(), problem.layout.size(), problem.budget));
        if (!problem.layout.streamed) CHECK(peak >= problem.amplitudes.size() * (4 + 8 * problem.layout.model.modes));
        CHECK(backend->ledger().held_bytes() == 0);
    }
}

TEST_CASE("the CPU's ledger misses nothing that the heap gives it") {
    const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    reference::Problem problem("large", {{64, 64}, 2, true, 1}, 200, 1U << 30U);
    problem.budget.fuse = GENERATE(true, false);
    const auto backend = backends::open("cpu");
    const auto used_stages = [&] {
        auto stages = backend->make_stages(problem.layout, problem.budget);
        problem.load(*stages);
        iterate(*stages, 1);
        return stages;
    };
    used_stages();  // FFTW's planner and the threads keep some memory
    const std::size_t before = heap_bytes();
    const auto stages = used_stages();
    CHECK(backend->ledger().held_bytes() > field_bytes(stages->size()));
    // FFTW's two plans and the allocator's rounding to pages are not on the books.
    CHECK(heap_bytes() <= before + backend->ledger().held_bytes() + (128U << 10U));
}

TEST_CASE("neither threads nor memory change a bit of the result", "[backend]") {
    const auto backend = backends::open(backend_under_test());
    const auto problem = reference::awkward_problems().at(2);
    std::vector<Estimate> estimates;
    for (const DeviceBudget budget : {problem.budget, DeviceBudget{1U << 30U, 1}}) {
        const auto stages = backend->make_stages(problem.layout, budget);
        problem.load(*stages);
        iterate(*stages, 3);
        estimates.push_back(stages->estimate());
    }
    CHECK(estimates[0].object.values == estimates[1].object.values);
    CHECK(estimates[0].probe[0].values == estimates[1].probe[0].values);
}

TEST_CASE("residuals that nobody asks for are all kept", "[backend]") {
    const auto backend = backends::open(backend_under_test());
    const auto problem = reference::awkward_problems().at(0);
    const auto stages = backend->make_stages(problem.layout, problem.budget);
    problem.load(*stages);
    for (int i = 0; i < gpu::history_length + 3; ++i) stages->update_exit_waves({});
    const auto residuals = stages->take_residuals();
    CHECK(residuals == std::vector(gpu::history_length + 3, residuals.at(0)));
    CHECK(residuals.at(0) > 0);
}

TEST_CASE("a black object, with its zero divisors, changes nothing", "[backend]") {
    const auto backend = backends::open(backend_under_test());
    auto problem = reference::awkward_problems().at(0);
    problem.estimate.object = Image<Complex>(problem.layout.object.shape, 0);
    const auto stages = backend->make_stages(problem.layout, problem.budget);
    problem.load(*stages);
    iterate(*stages, 1);
    CHECK(stages->estimate().object.values == problem.estimate.object.values);
    CHECK(stages->estimate().probe[0].values == problem.estimate.probe[0].values);
}

}  // namespace
}  // namespace ptycho
