#include "solver/iterate.hpp"

#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "catch.hpp"

namespace ptycho {
namespace {

using ResidualScript = std::function<double(int iteration)>;

/// Solves nothing, and reports the residuals that it is told to.
class ScriptedStages final : public Stages {
public:
    explicit ScriptedStages(ResidualScript script) : Stages({}), script_(std::move(script)) {}

    void update_exit_waves(WaveUpdate /*update*/) override { residuals_.push_back(script_(done_++)); }
    std::vector<double> take_residuals() override { return std::exchange(residuals_, {}); }
    void set_amplitudes(std::size_t /*first*/, std::span<const float> /*amplitudes*/) override {}
    void write(Field /*field*/, std::size_t /*first*/, std::span<const float> /*values*/) override {}
    void read(Field /*field*/, std::size_t /*first*/, std::span<float> /*values*/) override {}
    void reset(bool /*with_exit_waves*/) override {}
    void move_windows(std::span<const Window> /*windows*/) override {}
    void update_object(const Constraints& /*constraints*/) override {}
    void update_probe(const Constraints& /*constraints*/) override {}
    void extrapolate(float /*momentum*/) override {}

private:
    ResidualScript script_;
    std::vector<double> residuals_;
    int done_ = 0;
};

int iterations_taken(std::vector<ScheduleStep> steps, ResidualScript script) {
    ScriptedStages stages(std::move(script));
    IterationState state;
    iterate(stages, {std::move(steps)}, {}, state, [](int /*done*/) {});
    CHECK(std::ssize(state.residuals) == state.done);
    return state.done;
}

constexpr Step at_most_95{Algorithm::ml, 95};

double flat_residual(int /*iteration*/) { return 7; }

TEST_CASE("a step without a tolerance takes all its iterations") {
    CHECK(iterations_taken({{at_most_95}}, flat_residual) == 95);
}

TEST_CASE("a step ends once two spans of ten differ by less than its tolerance, up or down") {
    // Each span of ten is 1.01^10 = 1.105 times the next.
    const auto falling = [](int i) { return std::pow(1.01, -i); };
    CHECK(iterations_taken({{at_most_95, 0.11}}, falling) == 20);
    CHECK(iterations_taken({{at_most_95, 0.10}}, falling) == 95);
    // The spans from 30 and from 40 are the first that are both flat.
    CHECK(iterations_taken({{at_most_95, 1e-3}}, [](int i) { return i < 25 ? 100 - i : 50; }) == 50);
    CHECK(iterations_taken({{at_most_95, 1e-3}}, [](int i) { return i < 25 ? 10 + i : 50; }) == 50);
}

TEST_CASE("swings that even out within ten iterations do not keep a step going") {
    CHECK(iterations_taken({{at_most_95, 1e-3}}, [](int i) { return i % 2 == 0 ? 1 : 9; }) == 20);
}

TEST_CASE("a step takes its least iterations, and does not end on a high plateau") {
    CHECK(iterations_taken({{at_most_95, 1e-3, 31}}, flat_residual) == 40);
    const auto plateau = [](int i) { return i < 60 ? 100 : 40; };
    CHECK(iterations_taken({{at_most_95, 1e-3, 0, 0.5}}, plateau) == 80);
    CHECK(iterations_taken({{at_most_95, 1e-3, 0, 0.3}}, plateau) == 95);
}

TEST_CASE("each step is judged by its own residuals") {
    CHECK(iterations_taken({{{Algorithm::dm, 13}}, {at_most_95, 1e-3}}, flat_residual) == 13 + 20);
}

TEST_CASE("a residual that is not finite ends the whole schedule at the next look") {
    const auto diverging = [](int i) { return i < 12 ? 1 : std::numeric_limits<double>::quiet_NaN(); };
    CHECK(iterations_taken({{at_most_95}, {at_most_95}}, diverging) == 20);
}

}  // namespace
}  // namespace ptycho
