#include "cpu/cpu_backend.hpp"

#include "core/benchmark.hpp"
#include "core/threads.hpp"
#include "cpu/cpu_stages.hpp"
#include "cpu/host.hpp"
#include "fourier/fft.hpp"

namespace ptycho::cpu {
namespace {

class CpuBackend final : public Backend {
public:
    [[nodiscard]] DeviceInfo info() const override { return {"cpu", processor_name(), "host", 1e8}; }
    [[nodiscard]] std::size_t free_bytes() const override { return available_memory_bytes(); }
    [[nodiscard]] const Ledger& ledger() const override { return ledger_; }

    std::unique_ptr<Stages> make_stages(const Layout& layout, Allowance allowance) override {
        return cpu::make_stages(layout, allowance, ledger_);
    }

    /// Every thread transforms a plane of its own, which stays in cache.
    double fft_pair_s(const ProblemSize& size, Allowance allowance) override {
        const Fft fft(size.wave.frame);
        std::vector planes(allowance.threads, AlignedVector<Complex>(Fft::padded(size.wave.frame).size()));
        const double all_threads_s = best_time_s([&](int repeats) {
            parallel_for(planes.size(), allowance.threads, [&](std::size_t plane, int /*worker*/) {
                for (int i = 0; i < repeats; ++i) {
                    fft.forward(planes[plane].data());
                    fft.inverse(planes[plane].data());
                }
            });
        });
        return all_threads_s / allowance.threads;
    }

private:
    Ledger ledger_;
};

}  // namespace

std::unique_ptr<Backend> open() { return std::make_unique<CpuBackend>(); }

}  // namespace ptycho::cpu
