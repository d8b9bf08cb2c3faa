#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/stopwatch.hpp"
#include "devices/rank_devices.hpp"
#include "distributed/round.hpp"
#include "model/tile.hpp"
#include "stitch/mosaic.hpp"

namespace ptycho {

struct SubsetOutcome {
    std::vector<double> error;  ///< per iteration, through its last solve from the start and any joint rounds
    MisfitSums misfit_sums;     ///< at the end of those
    bool solved_again = false;
};

/// What rank 0 knows when the solving is over.
struct Outcome {
    Mosaic whole;
    MisfitSums misfit_sums;
    std::vector<SubsetOutcome> subsets;
    std::vector<Overlap> overlaps;
    std::optional<double> defocus_m;
    bool resumed = false;   ///< from a checkpoint
    bool hopeless = false;  ///< whether the solve has failed in a way that another run would only repeat
    std::vector<RankDevice> planned_ranks;  ///< those of the run that made the plan
    std::vector<std::string> warnings;
    std::vector<std::size_t> peak_device_bytes;  ///< by rank
    std::vector<std::size_t> peak_host_bytes;    ///< by rank
    std::size_t exchanged_bytes = 0;             ///< sent by all ranks in one iteration of a coupled solve
    Usage usage;                                 ///< this rank's, on every rank
    std::vector<Usage> usages;                   ///< by rank
    std::vector<Usage> first_usages;             ///< by rank, until every subset had been solved once
    std::vector<std::pair<std::string, double>> timings_s;

    /// Logs the warning too.
    void warn(const std::string& warning);
    /// Marks the outcome as hopeless, and throws a RunError.
    [[noreturn]] void give_up(const std::string& reason);
    /// Gives up unless the subset's residual is finite. `solve` names it.
    void require_finite(const std::string& solve, const SubsetOutcome& subset);
    /// Adds the time since the last call to the phase's.
    void clock(const std::string& phase);

private:
    Stopwatch watch_;
};

}  // namespace ptycho
