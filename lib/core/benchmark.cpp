#include "core/benchmark.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "core/stopwatch.hpp"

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

Layout benchmark_layout(WaveForm wave, std::size_t frames) {
    Random random(1);
    const auto side = static_cast<std::size_t>(std::ceil(std::sqrt(frames)));
    const int step = divide_up(wave.frame.rows, 10);
    const auto place = [&](std::size_t index) {
        return static_cast<double>(index * step) + (wave.subpixel ? random.uniform() : 0);
    };
    std::vector<Point> positions;
    for (std::size_t j = 0; j < frames; ++j) positions.push_back({place(j / side), place(j % side)});
    return lay_out(wave, positions, first_frames(frames));
}

std::unique_ptr<Stages> benchmark_stages(Backend& backend, const Layout& layout, Allowance allowance) {
    const WaveForm wave = layout.wave;
    const std::size_t frames = layout.windows.size();
    Random random(2);
    auto stages = backend.make_stages(layout, allowance);
    // Each frame starts one value further on, so that no two are alike.
    std::vector<float> amplitudes(wave.frame.size() + frames);
    for (float& value : amplitudes)
        value = random.uniform() < 0.01 ? -1 : std::sqrt(static_cast<float>(random.below(4)));
    for (std::size_t j = 0; j < frames; ++j)
        stages->set_amplitudes(j, std::span(amplitudes).subspan(j, wave.frame.size()));
    Model model{Image<Complex>(layout.object.shape, 1), Probe(wave.modes, Image<Complex>(wave.frame))};
    for (auto& mode : model.probe)
        for (auto& value : mode.values) value = std::polar(1.0F, static_cast<float>(random.between(0, 6)));
    stages->set_model(model);
    stages->update_exit_waves({});
    return stages;
}

void benchmark_iteration(Stages& stages) {
    stages.update_exit_waves({.reflection = 0.9F});
    stages.update_object({});
    stages.update_probe({});
}

IterationCost measure_iteration(Backend& backend, WaveForm wave, std::size_t frames, Allowance allowance) {
    const Layout layout = benchmark_layout(wave, frames);
    IterationCost cost{.fft_pair_s = backend.fft_pair_s(layout.size(), allowance)};
    const auto stages = benchmark_stages(backend, layout, allowance);
    const double all_frames_s = best_time_s([&](int repeats) {
        for (int i = 0; i < repeats; ++i) benchmark_iteration(*stages);
        static_cast<void>(stages->take_residuals());
    });
    cost.iteration_s = all_frames_s / static_cast<double>(frames * wave.modes);
    return cost;
}

}  // namespace ptycho
