#include "model/stages.hpp"

#include <string>
#include <vector>

#include "backend_under_test.hpp"
#include "catch.hpp"
#include "devices/backends.hpp"
#include "verify/comparison.hpp"

namespace ptycho {
namespace {

TEST_CASE("the table names, sizes and marks each field") {
    const ProblemSize size{{{3, 5}, 2, true, 1, 1, true, true}, 7, {11, 13}};
    std::vector<std::string> rows;
    for (const Field field : all_fields) {
        const FieldInfo info = describe(field, size);
        rows.push_back(cat(info.name, " ", info.floats, info.role == FieldRole::saved ? " saved" : ""));
    }
    CHECK(rows == std::vector<std::string>{"object 286 saved", "last_object 286 saved", "probe 60 saved",
                                           "last_probe 60 saved", "exit_waves 420 saved", "illumination 143",
                                           "shift_sums 35", "exposures 14", "background 15", "shapes 30",
                                           "shape_weights 14", "frame_sums 21", "background_sums 30", "shape_sums 30",
                                           "weight_sums 14"});
    CHECK(field_bytes(size) == 5832);
    CHECK(describe(Field::shift_sums, {{{3, 5}}, 7, {11, 13}}).floats == 0);
}

TEST_CASE("a call that breaks the terms of the Stages is refused as our own bug", "[backend]") {
    const auto backend = backends::open(backend_under_test());
    const auto problem = reference::awkward_problems().back();
    const auto stages = backend->make_stages(problem.layout, problem.budget);
    const auto refused = [](auto call) { return mentions(error_of(call), "please report it"); };
    std::vector<float> plane(2 * problem.layout.model.frame.size());

    CHECK(refused([&] { stages->update_exit_waves({}); }));
    CHECK(refused([&] { stages->read(Field::exit_waves, 0, plane); }));
    problem.load(*stages);
    CHECK(refused([&] { stages->update_object({}); }));
    stages->update_exit_waves({});
    stages->extrapolate(0);
    const Error late = error_of([&] { stages->update_object({}); });
    CHECK((mentions(late, "follows_exit_waves") && mentions(late, "checked_stages.cpp:")));

    CHECK(refused([&] { stages->read(Field::exit_waves, 2, plane); }));
    CHECK(refused([&] { stages->read(Field::probe, plane.size() + 1, plane); }));
    CHECK(refused([&] { stages->write(Field::illumination, 0, plane); }));
    CHECK(refused([&] { stages->set_amplitudes(problem.layout.windows.size() - 1, plane); }));
    CHECK(refused([&] { stages->set_estimate({problem.estimate.object, {}}); }));

    std::vector<Window> windows = problem.layout.windows;
    windows.back().column += problem.layout.model.margin_px;
    stages->move_windows(windows);
    ++windows.back().column;
    CHECK(refused([&] { stages->move_windows(windows); }));
}

}  // namespace
}  // namespace ptycho
