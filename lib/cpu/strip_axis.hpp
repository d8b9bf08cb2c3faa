#pragma once

#include <span>
#include <vector>

#include "cpu/fused/passes.hpp"

namespace ptycho::cpu {

/// The stages and tables of the fused transform along one axis, of a side that is fusable.
class StripAxis {
public:
    explicit StripAxis(int size);
    StripAxis(const StripAxis&) = delete;
    StripAxis& operator=(const StripAxis&) = delete;
    ~StripAxis() = default;

    [[nodiscard]] fused::Axis view() const {
        return {static_cast<int>(bins_.size()), static_cast<int>(stages_.size()), stages_.data()};
    }
    /// The frequency bin that the transform leaves at each place.
    [[nodiscard]] std::span<const int> bins() const { return bins_; }

private:
    std::vector<float> twiddles_;
    std::vector<fused::Stage> stages_;
    std::vector<int> bins_;
};

}  // namespace ptycho::cpu
