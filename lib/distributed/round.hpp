#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/tile.hpp"
#include "partition/plan.hpp"
#include "solver/misfit.hpp"
#include "solver/schedule.hpp"

namespace ptycho {

class LivePreview;

/// What a subset starts from.
struct SubsetStart {
    Image<Complex> object;  ///< over the region of its frames; empty for 1 everywhere
    Probe probe;
    std::vector<Point> positions_px;  ///< empty for the recorded ones
};

struct SubsetResult {
    Tile tile;
    std::vector<double> error;  ///< per iteration: the residual over the counts
    MisfitSums misfit_sums;     ///< of the final tile, on the subset's frames
};

/// For a Packer or an Unpacker.
template <class Archive>
void serialise(Archive& archive, SubsetStart& seed) {
    archive(seed.object, seed.probe, seed.positions_px);
}

template <class Archive>
void serialise(Archive& archive, SubsetResult& result) {
    Tile& tile = result.tile;
    archive(tile.region, tile.estimate.object, tile.estimate.probe, tile.illumination, tile.frames, tile.positions_px,
            tile.evidence, result.error, result.misfit_sums);
}

/// One pass over some of a plan's subsets.
struct Round {
    std::string name;  ///< in the checkpoint; no other round has it
    std::string activity;
    std::vector<std::uint32_t> subsets;
    /// With no phases, the seeds are only measured, on each subset's own frames, and no tile comes back.
    Schedule schedule;
    /// Both are called on rank 0, in any order of the subsets.
    std::function<SubsetStart(const FrameList& frames)> seed;
    std::function<void(std::uint32_t subset, SubsetResult result)> keep;
    LivePreview& picture;

    [[nodiscard]] const FrameList& frames_of(const Subset& subset) const {
        return schedule.steps.empty() ? subset.own : subset.frames;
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
