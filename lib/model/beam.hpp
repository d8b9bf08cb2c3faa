#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/archive.hpp"
#include "core/array.hpp"

namespace ptycho {

/// What a ForwardModel has of the beam beside the probe, for some frames. Whatever is not fitted is empty.
struct Beam {
    std::vector<float> flux;
    Image<float> background;  ///< counts, with zero frequency at [0, 0]
    Probe shapes;
    /// [frame][shape]. They are real: complex ones would also let the shapes stand in for slow changes of absorption.
    std::vector<float> weights;

    [[nodiscard]] bool varies() const { return !flux.empty() || !weights.empty(); }

    [[nodiscard]] std::span<const float> weights_of(std::size_t frame) const {
        return std::span(weights).subspan(frame * shapes.size(), shapes.size());
    }

    /// The frame's probe, before any shift.
    [[nodiscard]] Probe probe_of(std::size_t frame, Probe probe) const {
        for (std::size_t k = 0; k < shapes.size(); ++k)
            for (std::size_t i = 0; i < shapes[k].values.size(); ++i)
                probe.front().values[i] += weights_of(frame)[k] * shapes[k].values[i];
        return probe;
    }

    [[nodiscard]] Beam of_frames(std::span<const std::uint32_t> frames) const {
        Beam part{flux.empty() ? flux : picked(flux, frames), background, shapes, {}};
        for (const auto j : frames) part.weights.insert(part.weights.end(), weights_of(j).begin(), weights_of(j).end());
        return part;
    }
};

inline void transfer(Archive& archive, Beam& beam) {
    archive("flux", beam.flux)("background", beam.background)("shapes", beam.shapes)("weights", beam.weights);
}

}  // namespace ptycho
