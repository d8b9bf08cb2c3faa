#pragma once

#include <functional>

#include "output/summary.hpp"

namespace ptycho {

/// Throws an InputError, before any work is done, if the result could not be saved or would destroy something.
void require_output(const Config& config, bool overwrite);

/// The same for the files that only opening the scan has shown to be read. It also warns of a misleading name.
void check_output(const Job& job);

/// Removes what a killed run has left beside a result that is whole.
void discard_unfinished_output(const std::filesystem::path& result);

/// Told the summary of a result that is about to be written.
using BeforeWriting = std::function<void(const std::string& summary)>;

void write_result_file(const FinishedJob& finished, bool overwrite, const BeforeWriting& before_writing);

/// Writes the picture and the report beside a result that is already whole, so a failure is only a warning.
void write_picture_and_report(const FinishedJob& finished);

}  // namespace ptycho
