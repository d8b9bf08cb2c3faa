#pragma once

#include "job/diagnostics.hpp"
#include "job/job.hpp"
#include "stitch/mosaic.hpp"

namespace ptycho {

struct SubsetFit {
    std::vector<double> error;  ///< per iteration, through its last solve from the start and any joint rounds
    MisfitSums misfit_sums;     ///< at the end of those
    bool solved_again = false;
};

/// What a solve returns on rank 0.
struct Reconstruction {
    Mosaic mosaic;
    MisfitSums misfit_sums;
    std::vector<SubsetFit> subsets;
    std::vector<Overlap> overlaps;
};

/// Gives up unless the residual is finite. `solve` names it.
void require_finite(const std::string& solve, const SubsetFit& fit, Diagnostics& diagnostics);

/// Normalises a mosaic, and imposes the job's constraints on it.
void finish_mosaic(const Job& job, Mosaic& mosaic);

/// The finished mosaic of tiles that already agree, as those of one coupled solve do.
Mosaic join_agreeing(const Job& job, TileStore tiles);

}  // namespace ptycho
