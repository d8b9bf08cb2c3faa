#include "devices/cost_model.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace ptycho {
namespace {

/// The default steps stop on convergence, after 80 to 700.
constexpr int usual_iterations = 250;

/// An iteration is some twenty launches, however little each does.
constexpr double launches_per_iteration_s = 2e-4;

/// The time to solve, and what comes on top of it for GPUs.
struct TimeEstimate {
    double solve_s = 0;
    double overhead_s = 0;

    [[nodiscard]] double total_s() const { return solve_s + overhead_s; }
};

TimeEstimate estimate_time(std::span<const RankOffer> ranks, const Workload& work, bool use_gpus) {
    double speed = 0;
    double fastest_gpu = 0;
    double slowest_start_s = 0;
    for (const RankOffer& rank : ranks) {
        const bool on_gpu = rank.start_up_s > 0 && (use_gpus || !rank.automatic);
        speed += on_gpu ? rank.pixels_per_s : rank.cpu_pixels_per_s;
        if (!on_gpu) continue;
        fastest_gpu = std::max(fastest_gpu, rank.pixels_per_s);
        slowest_start_s = std::max(slowest_start_s, rank.start_up_s);
    }
    const double solve_s = work.pixels * work.modes * work.iterations / speed;
    if (slowest_start_s == 0) return {solve_s, 0};
    const double most_bytes = sizeof(float) * work.pixels * fastest_gpu / speed;
    return {solve_s,
            slowest_start_s + most_bytes / Links::pcie_bytes_per_s + work.iterations * launches_per_iteration_s};
}

}  // namespace

Workload workload_of(const Config& config, std::size_t frames, ForwardModel model) {
    int stated = 0;
    for (const Step& step : config.solver.steps) stated += step.iterations;
    return {static_cast<double>(frames * model.frame.size()), model.modes, stated > 0 ? stated : usual_iterations};
}

double start_up_s(const std::string& backend) { return backend == "opencl" ? 3 : 1; }  // OpenCL compiles at run time

GpuChoice weigh_gpus(std::span<const RankOffer> ranks, const std::optional<Workload>& work) {
    if (std::ranges::none_of(ranks, [](const RankOffer& rank) { return rank.automatic && rank.start_up_s > 0; }))
        return {false, "takes the CPU: no GPU was found"};
    if (!work) return {true, "takes the GPU: there is no scan to weigh its start-up against"};
    const TimeEstimate with = estimate_time(ranks, *work, true);
    const TimeEstimate without = estimate_time(ranks, *work, false);
    const bool pays = with.total_s() < without.total_s();
    return {pays, cat(pays ? "takes the GPU" : "takes the CPU", ": the solve is estimated at ",
                      rounded(without.total_s(), 2), " s on the CPU, and at ", rounded(with.solve_s, 2), " s plus ",
                      rounded(with.overhead_s, 2), " s of start-up and transfer on the GPU")};
}

}  // namespace ptycho
