#pragma once

#include <functional>
#include <string>
#include <vector>

#include "partition/plan.hpp"
#include "solver/quality.hpp"
#include "solver/recipe.hpp"
#include "stitch/tile.hpp"

namespace ptycho {

/// What a subset starts from.
struct Seed {
    Image<Complex> object;  ///< over the region of its frames; empty for 1 everywhere
    Probe probe;
    std::vector<Point> positions_px;  ///< empty for the recorded ones
};

struct Solution {
    Tile tile;
    std::vector<double> error;  ///< per iteration: the residual over the counts
    Quality quality;            ///< of the final tile, on the subset's frames
};

/// For a Packer or an Unpacker.
template <class Archive>
void serialise(Archive& archive, Seed& seed) {
    archive(seed.object, seed.probe, seed.positions_px);
}

template <class Archive>
void serialise(Archive& archive, Solution& solution) {
    Tile& tile = solution.tile;
    archive(tile.region, tile.model.object, tile.model.probe, tile.illumination, tile.frames, tile.positions_px,
            tile.evidence, solution.error, solution.quality);
}

/// One pass over some of a plan's subsets.
struct Round {
    std::string name;  ///< in the checkpoint; no other round has it
    std::string activity;
    std::vector<std::uint32_t> subsets;
    /// With no phases, the seeds are only measured, on each subset's own frames, and no tile comes back.
    Recipe recipe;
    /// Both are called on rank 0, in any order of the subsets.
    std::function<Seed(const FrameList& frames)> seed;
    std::function<void(std::uint32_t subset, Solution solution)> keep;

    [[nodiscard]] const FrameList& frames_of(const Subset& subset) const {
        return recipe.phases.empty() ? subset.own : subset.frames;
    }
};

/// How one rank has fared in its rounds.
struct Usage {
    double elapsed_s = 0;
    double busy_s = 0;     ///< in which the device was solving
    double reading_s = 0;  ///< in which frames were read and prepared, beside the solving or not
    bool out_of_memory = false;
};

}  // namespace ptycho
