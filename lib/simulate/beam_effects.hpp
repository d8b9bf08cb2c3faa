#pragma once

#include <cstdint>
#include <vector>

#include "core/array.hpp"
#include "core/random.hpp"
#include "simulate/simulate.hpp"

namespace ptycho {

/// What a real beam and detector add to a simulation. It has a generator of its own, so that a seed gives the same
/// sample and beam with any of them.
class BeamEffects {
public:
    BeamEffects(const Simulation& settings, const Probe& probe);

    [[nodiscard]] Probe probe_of(std::size_t frame, Probe probe) const;
    [[nodiscard]] std::vector<std::uint32_t> detect(std::size_t frame, const Image<float>& intensity,
                                                    Random& photons) const;

    [[nodiscard]] const std::vector<float>& flux() const { return flux_; }
    [[nodiscard]] const Image<float>& background() const { return background_; }

private:
    const Simulation& settings_;
    std::vector<float> flux_;
    std::vector<float> tilts_;
    std::vector<float> curvatures_;
    Image<float> tilt_;  ///< phases of unit RMS over the probe, like the next
    Image<float> curvature_;
    Image<float> background_;
};

}  // namespace ptycho
