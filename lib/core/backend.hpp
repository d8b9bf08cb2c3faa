#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "core/layout.hpp"
#include "core/ledger.hpp"
#include "core/stages.hpp"

namespace ptycho {

/// What a rank may use of its device.
struct Allowance {
    std::size_t memory_bytes = 0;
    int threads = 1;
};

struct DeviceInfo {
    std::string backend;   ///< "cpu", "cuda" or "opencl"
    std::string name;      ///< for people
    std::string identity;  ///< the same for the ranks of a node that share the memory
};

/// One device, able to solve subsets. It outlives the Stages that it makes.
class Backend {
public:
    virtual ~Backend() = default;

    [[nodiscard]] virtual DeviceInfo info() const = 0;
    [[nodiscard]] virtual std::size_t free_bytes() const = 0;
    [[nodiscard]] virtual std::unique_ptr<Stages> make_stages(const Layout& layout, Allowance allowance) = 0;
    /// The time, per frame and mode, of a bare forward and inverse FFT by the library that the Stages use.
    [[nodiscard]] virtual double fft_pair_s(const ProblemSize& size, Allowance allowance) = 0;
    [[nodiscard]] virtual const Ledger& ledger() const = 0;
};

}  // namespace ptycho
