#pragma once

#include <memory>
#include <optional>

#include "model/backend.hpp"

namespace ptycho::cpu {

std::unique_ptr<Backend> open();

/// The most memory that the Stages for a problem hold.
std::size_t footprint(const ProblemSize& size, DeviceBudget budget);

/// `lanes` narrows the fused path's vectors.
std::unique_ptr<Stages> make_stages(const Layout& layout, DeviceBudget budget, Ledger& ledger,
                                    std::optional<int> lanes = {});

}  // namespace ptycho::cpu
