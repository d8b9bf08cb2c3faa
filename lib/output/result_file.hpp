#pragma once

#include "distributed/reconstruction.hpp"
#include "job/job.hpp"

namespace ptycho {

/// Throws an InputError, before any work is done, if the result could not be saved or would destroy something.
void require_output(const Config& config);

/// Where the picture of a result goes.
std::filesystem::path picture_path(std::filesystem::path result);

/// Told the temporary name and the summary of a result that is about to be written.
using BeforeWriting = std::function<void(const std::filesystem::path& temporary, const std::string& summary)>;

/// Writes the result file, then its picture and its report.
void save(const Job& job, const Plan& plan, const Outcome& outcome, const BeforeWriting& before_writing);

}  // namespace ptycho
