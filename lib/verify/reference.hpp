#pragma once

#include <memory>
#include <vector>

#include "model/layout.hpp"
#include "model/stages.hpp"

namespace ptycho::reference {

/// The equations of model/stages.hpp as plain, serial loops in double precision. It shares no numerics with a back end.
std::unique_ptr<Stages> make_stages(const Layout& layout);

/// The sqrt(counts) that an estimate gives without noise, as Stages::set_amplitudes takes them.
std::vector<float> modelled_amplitudes(const Layout& layout, const Estimate& estimate);

}  // namespace ptycho::reference
