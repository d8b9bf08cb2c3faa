#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "catch.hpp"
#include "gpu/batching.hpp"
#include "gpu/counts.hpp"
#include "gpu/gpu_backend.hpp"
#include "verify/benchmark.hpp"

namespace ptycho::gpu {
namespace {

constexpr std::size_t h100_cache_bytes = std::size_t{50} << 20U;
constexpr DeviceBudget whole_h100{std::size_t{80} << 30U};

TEST_CASE("every 16-bit count survives its square root", "[traffic]") {
    std::vector<float> amplitudes;
    std::vector<std::uint16_t> counts;
    for (int count = 0; count <= INVALID_SHORT; ++count) {
        amplitudes.push_back(count == INVALID_SHORT ? -1 : std::sqrt(static_cast<float>(count)));
        counts.push_back(static_cast<std::uint16_t>(count));
    }
    const PackedCounts packed = pack_counts(amplitudes, {256, 256}, 256);
    REQUIRE(packed.count_bytes == 2);
    CHECK(std::memcmp(packed.bytes.data(), counts.data(), packed.bytes.size()) == 0);
}

TEST_CASE("counts take the smallest type that is exact and leaves a mark for invalid pixels", "[traffic]") {
    const auto bytes_for = [](float count) {
        return pack_counts(std::vector<float>{-1, 0, std::sqrt(count)}, {1, 3}, 3).count_bytes;
    };
    CHECK(std::vector{bytes_for(254), bytes_for(255), bytes_for(65534), bytes_for(65535)} == std::vector{1, 2, 2, 4});
    CHECK(std::vector{bytes_for(2.5F), bytes_for(1e-9F), bytes_for(1e30F)} == std::vector{4, 4, 4});
}

TEST_CASE("a GPU fuses powers of two from 64 to 512", "[traffic]") {
    CHECK(fusable({64, 512}));
    for (const Shape frame : {Shape{32, 64}, Shape{64, 1024}, Shape{96, 128}}) CHECK_FALSE(fusable(frame));
}

TEST_CASE("a batch fills half the cache, and is never larger than the footprint allows for", "[traffic]") {
    const ProblemSize size{{{256, 256}}, 6400, {3000, 3000}};
    CHECK(batch_frames(size, whole_h100, h100_cache_bytes) == 33);
    for (std::size_t mib = 1; mib <= 512; mib *= 2)
        CHECK(batch_frames(size, whole_h100, mib << 20U) <= batch_frames(size, whole_h100));
}

/// Runs nothing. It adds up how often the kernels and FFTs that it is given would read or write a wave of a frame.
class CountingDevice final : public Device {
public:
    explicit CountingDevice(ForwardModel model) : model_(model) {}

    int transfers = 0;

    void enqueue(Kernel kernel, Grid /*grid*/, std::initializer_list<Argument> arguments) override {
        // Read from the kernels' text, for each mode. The shared probe stays in cache, but a frame's own does not.
        const int probe = model_.subpixel ? 1 : 0;
        const std::map<Kernel, int> passes{{Kernel::ramp_probe, 1},           {Kernel::reflect_waves, 2 + probe},
                                           {Kernel::project_modulus, 2},      {Kernel::finish_waves, 3 + probe},
                                           {Kernel::reflect_rows, 2 + probe}, {Kernel::project_columns, 4},
                                           {Kernel::finish_rows, 2 + probe},  {Kernel::gather_object, 1 + probe},
                                           {Kernel::probe_gradient, 3},       {Kernel::gather_probe, 1}};
        if (!passes.contains(kernel)) return;
        const int kept_in_registers = kernel == Kernel::project_columns ? 2 : 0;
        transfers += static_cast<const Batch*>(arguments.begin()->value)->count *
                     (passes.at(kernel) * model_.modes - kept_in_registers);
    }
    std::unique_ptr<FftPlan> plan_fft(FftSize size) override {
        // It reads and writes in each of two passes. The probe's own transform is not a frame's.
        return std::make_unique<Plan>(transfers, size.planes > model_.modes ? 4 * size.planes : 0);
    }

    [[nodiscard]] Card card() const override { return {}; }
    [[nodiscard]] int group_size() const override { return LEAST_GROUP_SIZE; }
    [[nodiscard]] std::size_t free_bytes() const override { return 0; }
    Buffer allocate(std::size_t bytes) override { return {nullptr, {}, {ledger(), bytes}}; }
    void upload(const Buffer& /*to*/, std::size_t /*offset*/, const void* /*from*/, std::size_t /*bytes*/) override {}
    void upload_aside(const Buffer& /*to*/, std::size_t /*offset*/, const void* /*from*/,
                      std::size_t /*bytes*/) override {}
    void download(const Buffer& /*from*/, std::size_t /*offset*/, void* /*to*/, std::size_t /*bytes*/) override {}
    void start_upload(const Buffer& /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {}
    void start_download(const Buffer& /*from*/, void* /*to*/, std::size_t /*bytes*/) override {}
    void drain() noexcept override {}
    std::unique_ptr<Event> make_event() override { return nullptr; }

private:
    struct Plan final : FftPlan {
        Plan(int& sum, int per_run) : total(sum), each(per_run) {}
        void run(const Buffer& /*data*/, Direction /*direction*/) override { total += each; }

        int& total;
        int each;
    };

    ForwardModel model_;
};

TEST_CASE("the counted traffic is that of the kernels which an iteration launches", "[traffic]") {
    const ForwardModel model{{64, 64}, GENERATE(1, 3), GENERATE(false, true)};
    const DeviceBudget budget{whole_h100.memory_bytes, 1, GENERATE(false, true)};
    const Layout layout{model, {0, 0, {128, 128}}, std::vector<Window>(16)};
    CountingDevice device(model);
    const auto stages = make_stages(layout, budget, device);
    stages->reset();
    benchmark_iteration(*stages);

    // By hand: the object is a quarter of the frames' pixels, which gives 40 sqrt(1 / 4) + 44 / 4 = 31 bytes. The one
    // batch reads the probe and its one slice of sums, and writes that: 32 bytes for one mode, and 80 for three.
    const double counts_object_and_probe = 2 + 31 + (model.modes == 1 ? 32 : 80) / 16.0;
    CHECK(counted_bytes_per_pixel(layout.size(), budget, 0) ==
          Approx(8 * device.transfers / 16.0 + counts_object_and_probe));
}

TEST_CASE("the manual's table of traffic is up to date", "[traffic]") {
    const auto counted = [](int side, bool fuse, std::size_t cache_bytes) {
        DeviceBudget budget = whole_h100;
        budget.fuse = fuse;
        return std::round(counted_bytes_per_pixel(benchmark_layout({{side, side}}, 1000).size(), budget, cache_bytes));
    };
    for (const int side : {64, 128, 256, 512}) CHECK(counted(side, true, h100_cache_bytes) <= 64);
    CHECK(counted(256, true, h100_cache_bytes) == 35);
    CHECK(counted(256, true, 0) == 74);
    CHECK(counted(256, false, h100_cache_bytes) == 37);
    CHECK(counted(256, false, 0) == 146);
}

}  // namespace
}  // namespace ptycho::gpu
