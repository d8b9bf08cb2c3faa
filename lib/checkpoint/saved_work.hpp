#pragma once

#include "checkpoint/states.hpp"
#include "solver/subset_solver.hpp"

namespace ptycho {

/// Finished and unfinished solves in the checkpoint. Each round follows from the results of those before it, so a run
/// resumes by going through the rounds again, and solves only what has no result.

inline constexpr const char* first_round = "first";

/// The start of the names of a solve's files.
std::string solve_name(const std::string& round, std::uint32_t subset);

/// Both do nothing for a folder that is not in use.
void save_subset_result(const checkpoint::Folder& folder, const std::string& solve, const SubsetResult& result);
std::optional<SubsetResult> load_subset_result(const checkpoint::Folder& folder, const std::string& solve);

/// Writes a state, which `states` has yet to commit.
void prepare_state(checkpoint::States& states, SubsetSolver& solver);
/// Throws an InputError if the state is of other frames.
void load_state(checkpoint::RecordReader reader, SubsetSolver& solver, const checkpoint::Folder& folder,
                const Config& config);

/// About what the saved state of such a solve takes.
std::size_t state_bytes(const ProblemSize& size, bool with_exit_waves);
std::size_t state_bytes(const SubsetSolver& solver);

}  // namespace ptycho
