#pragma once

#include <memory>

#include "core/backend.hpp"

namespace ptycho::cpu {

/// The most memory that the Stages for a problem hold.
std::size_t footprint(const ProblemSize& size, Allowance allowance);

std::unique_ptr<Stages> make_stages(const Layout& layout, Allowance allowance, Ledger& ledger);

}  // namespace ptycho::cpu
