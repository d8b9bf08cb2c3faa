#pragma once

#include <optional>

#include "checkpoint/manifest.hpp"
#include "distributed/reconstruction.hpp"
#include "start/initial_guess.hpp"

namespace ptycho {

/// Looks after a job's checkpoint from the start of a run to its end: finds it, checks that it is this job's, makes
/// it, and removes it. The solves save and load their own parts, in Job::checkpoint. With checkpoint.enabled false, it
/// does nothing but check the output. All is collective unless stated.
class Restart {
public:
    /// Refuses an output that cannot be written, and a checkpoint of other settings. It changes the settings to what
    /// carrying on needs.
    Restart(Communicator world, Config& config);
    Restart(const Restart&) = delete;
    Restart& operator=(const Restart&) = delete;
    /// Leaves no folder without a plan.
    ~Restart();

    /// Refuses a checkpoint of other input. Returns whether there is one to carry on from.
    bool matches(const Job& job);
    /// Only if there is: the plan, dealt to this run's ranks.
    [[nodiscard]] Plan saved_plan(const Job& job) const;
    /// Likewise, once the FFT path is settled. It refuses a checkpoint of other devices.
    Start resume(Job& job, Outcome& outcome);

    /// Starts a checkpoint for a new plan.
    void begin(Job& job, const Plan& plan, const Start& start, Outcome& outcome);

    /// For rank 0, so that a run that is killed from now on can tell its own result from another's.
    void note_writing(const std::filesystem::path& temporary, const std::string& summary) const;
    /// Removes the checkpoint.
    void succeed();
    /// Keeps what another run could use. Not collective.
    void fail(ExitStatus status, const Outcome& outcome) const;

private:
    void find(Config& config);
    /// Returns the temporary file that the last run was writing, if any.
    std::filesystem::path claim_own_result(Config& config) const;
    void require_none(const std::vector<std::string>& differences);
    void check_finished_frames(const Job& job);
    void share_folder(Job& job, Outcome& outcome);

    Communicator world_;
    checkpoint::Folder folder_;
    std::optional<Manifest> saved_;
    std::optional<checkpoint::FolderLock> lock_;  ///< on rank 0, as is the rest
    Fingerprint input_;
    bool follows_failure_ = false;  ///< of every run so far, by a mistake that its user has to mend
};

}  // namespace ptycho
