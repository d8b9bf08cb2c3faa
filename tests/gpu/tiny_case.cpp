// Takes every kernel through a problem small enough for a simulator.
#include <algorithm>
#include <iostream>

#include "echo.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/opencl/opencl_device.hpp"
#include "verify/comparison.hpp"

int main() {
    using namespace ptycho;  // NOLINT(google-build-using-namespace)
    const auto backend = gpu::make_backend("opencl", gpu::opencl::open(0));
    // The first has a full and a part-filled batch, and more pixels than the least group has threads.
    // The second is streamed and coupled.
    for (const WaveForm wave : {WaveForm{{12, 12}, 2, true, 1}, WaveForm{{4, 4}, 1, false}}) {
        reference::Problem problem("tiny", wave, 3, 500 * wave.size());
        Echo neighbours;
        if (!wave.subpixel) {
            const Shape object = problem.layout.object.shape;
            problem.layout.border = {{{0, 0, object}, {object.rows - 2, object.columns - 3, {2, 3}}}, 3, &neighbours};
            problem.layout.streamed = true;
        }
        const auto stages = backend->make_stages(problem.layout, problem.allowance);
        problem.load(*stages);
        stages->update_exit_waves({.reflection = 0.5F, .fit_shifts = wave.margin > 0});
        if (wave.subpixel) stages->update_object({});  // slow, and the same either way
        stages->update_probe({});
        stages->extrapolate(0.3F);
        if (!(stages->take_residuals().at(0) > 0)) return 1;
    }
    // The fused kernels, with two FFT passes and with three, on counts of 16 and of 8 bits.
    for (const WaveForm wave : {WaveForm{{64, 64}, 2, false}, WaveForm{{512, 64}, 1, false}}) {
        reference::Problem problem("fused", wave, 1, 1U << 30U);
        std::ranges::fill(problem.amplitudes, wave.modes == 2 ? 20.0F : 2.0F);
        const auto stages = backend->make_stages(problem.layout, problem.allowance);
        problem.load(*stages);
        stages->update_exit_waves({.reflection = 0.5F});
        if (!(stages->take_residuals().at(0) > 0)) return 1;
    }
    std::cout << "ran on " << backend->info().name << '\n';
}
