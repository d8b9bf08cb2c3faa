#pragma once

#include <optional>
#include <string>

#include "checkpoint/folder.hpp"
#include "distributed/round.hpp"

/// Finished solves in the checkpoint. Each round follows from the answers of those before it, so a run carries on by
/// going through the rounds again, and solves only what has no answer.
namespace ptycho {

inline constexpr const char* first_round = "first";

/// The start of the names of a solve's files.
std::string solve_name(const std::string& round, std::uint32_t subset);

/// Both do nothing for a folder that is not in use.
void save_subset_result(const checkpoint::Folder& folder, const std::string& solve, SubsetResult& result);
std::optional<SubsetResult> load_subset_result(const checkpoint::Folder& folder, const std::string& solve);

}  // namespace ptycho
