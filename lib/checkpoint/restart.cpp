#include "checkpoint/restart.hpp"

#include <algorithm>
#include <random>
#include <tuple>
#include <utility>

#include "checkpoint/subset_results.hpp"
#include "core/archive.hpp"
#include "core/version.hpp"
#include "io/stored_result.hpp"
#include "job/frame_source.hpp"
#include "log/log.hpp"
#include "output/result_file.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

bool has_summary(const fs::path& result, const std::string& summary) {
    try {
        return StoredResult(result).summary() == summary;
    } catch (const Error&) {
        return false;
    }
}

/// Whether every subset would meet the same kind of device as in the first run.
bool same_kinds(const std::vector<RankDevice>& then, const std::vector<RankDevice>& now) {
    const auto kind = [](const RankDevice& one) { return std::tie(one.backend, one.name); };
    const auto like_first = [&](const RankDevice& one) { return kind(one) == kind(then.front()); };
    return std::ranges::equal(then, now, {}, kind, kind) ||
           (std::ranges::all_of(then, like_first) && std::ranges::all_of(now, like_first));
}

}  // namespace

Restart::Restart(Communicator world, Config& config) : world_(std::move(world)) {
    std::vector<std::byte> bytes;
    world_.on_root([&] {
        find(config);
        if (saved_) bytes = saved_->packed();
    });
    world_.broadcast(bytes);
    if (bytes.empty()) return;
    saved_ = Manifest::unpacked(bytes);
    pin_devices(*saved_, world_.size(), config.device);
}

Restart::~Restart() {
    if (!lock_ || folder_.has_plan()) return;
    lock_.reset();  // NFS would keep an open file, and so the folder
    folder_.remove();
}

void Restart::find(Config& config) {
    folder_ = checkpoint::Folder(config);
    if (!folder_.has_plan()) require_output(config);
    if (!folder_.in_use()) return;
    folder_.require_writable(0);
    lock_.emplace(folder_);
    folder_.remove_unfinished();
    follows_failure_ = fs::exists(folder_.failed());
    for (const fs::path& file : folder_.plans()) {
        auto reader = saved_ ? std::nullopt : checkpoint::RecordReader::open(file, std::nullopt);
        if (!reader) continue;
        saved_ = Manifest::unpacked(reader->read_block());
        folder_.owner = reader->owner();
    }
    if (saved_) require_none(other_settings(*saved_, config));
    if (saved_ && follows_failure_) require_none(other_device_settings(*saved_, config));
    const fs::path leftover = saved_ ? claim_own_result(config) : fs::path();
    require_output(config);
    std::error_code gone;
    fs::remove(leftover, gone);  // only now: it may be a whole result that found its name taken
}

fs::path Restart::claim_own_result(Config& config) const {
    const auto block = checkpoint::read_record(folder_.writing(), folder_.owner);
    if (!block) return {};
    std::string temporary;
    std::string summary;
    Unpacker{*block}(temporary, summary);
    if (has_summary(config.output.file, summary)) config.output.overwrite = true;
    return temporary.ends_with(".part") ? config.output.file.parent_path() / fs::path(temporary).filename() : "";
}

void Restart::require_none(const std::vector<std::string>& differences) {
    if (differences.empty()) return;
    if (!follows_failure_) refuse_checkpoint(folder_, differences);
    log::info(
        cat("starting afresh, as the run that left ", folder_.path().string(), " failed with ", differences.front()));
    saved_.reset();
}

bool Restart::matches(const Job& job) {
    world_.on_root([&] {
        if (folder_.in_use()) input_ = fingerprint_of(job);
        if (saved_) require_none(other_input(saved_->input, input_, job.config));
        if (saved_ && job.config.partition.coupled) require_none(other_rank_count(*saved_, job));
        if (saved_ && saved_->input.stamp != input_.stamp) check_finished_frames(job);
    });
    bool found = saved_.has_value();
    world_.broadcast(found);
    if (!found) saved_.reset();
    return found;
}

// A saved state is checked against its frames when they are loaded.
void Restart::check_finished_frames(const Job& job) {
    const std::vector<Subset> subsets = saved_.value().plan.subsets;
    for (std::uint32_t k = 0; k < subsets.size() && saved_; ++k)
        if (const auto answer = load_subset_result(folder_, solve_name(first_round, k));
            answer && !answer->misfit_sums.same_frames(quality_of_frames(job, subsets[k].frames)))
            require_none({other_counts(job.config)});
}

Plan Restart::saved_plan(const Job& job) const {
    Plan plan = saved_.value().plan;
    const std::vector<RankDevice>& ranks = job.devices.ranks;
    const auto overfills = [&](const Subset& one) { return one.device_bytes > ranks[one.rank].budget.memory_bytes; };
    if (!job.config.partition.coupled &&
        (saved_.value().ranks.size() != ranks.size() || std::ranges::any_of(plan.subsets, overfills)))
        deal_again(plan, job.model(), job.scan.positions_px, capacities(ranks));
    world_.on_root([&] {
        if (const auto large = std::ranges::find_if(plan.subsets, overfills); large != plan.subsets.end())
            throw DeviceError("a subset of the checkpoint ", folder_.path().string(), " needs ",
                              bytes_text(large->device_bytes), ", but rank ", large->rank, " has ",
                              bytes_text(ranks[large->rank].budget.memory_bytes),
                              "; give the ranks more memory, or delete the folder to start afresh");
    });
    return plan;
}

Start Restart::resume(Job& job, Outcome& outcome) {
    Manifest& saved = saved_.value();
    Start start{saved.probe, saved.defocus_m, {}};
    world_.on_root([&] {
        if (const auto differences = other_devices(saved, job); !differences.empty())
            refuse_checkpoint(folder_, differences);
        log::info("carrying on from " + folder_.path().string());
        fs::remove(folder_.failed());
        saved.input.stamp = input_.stamp;
        for (const fs::path& file : folder_.plans()) checkpoint::write_record(file, folder_.owner, saved.packed());
        start.object = initial_object(job);
        for (const std::string& warning : saved.warnings)
            if (std::ranges::count(outcome.warnings, warning) == 0) outcome.warn(warning);
        if (saved.version != program_version || !same_kinds(saved.ranks, job.devices.ranks))
            outcome.warn(cat("the checkpoint was made by version ", saved.version, " on ", saved.ranks.front().name,
                             ", so the result may differ from an unbroken run's by rounding"));
    });
    outcome.resumed = true;
    outcome.planned_ranks = saved.ranks;
    share_folder(job, outcome);
    return start;
}

void Restart::begin(Job& job, const Plan& plan, const Start& start, Outcome& outcome) {
    outcome.planned_ranks = job.devices.ranks;
    world_.on_root([&] {
        if (!folder_.in_use()) return;
        folder_.clear();
        std::random_device source;
        folder_.owner = std::uniform_int_distribution<checkpoint::Owner>()(source);
        Manifest manifest{program_version, to_json(job.config), input_,          job.devices.ranks, plan,
                          start.probe,     start.defocus_m,     outcome.warnings};
        for (const fs::path& file : folder_.plans()) checkpoint::write_record(file, folder_.owner, manifest.packed());
    });
    share_folder(job, outcome);
}

void Restart::share_folder(Job& job, Outcome& outcome) {
    std::string path = folder_.path().string();
    checkpoint::Owner owner = folder_.owner;
    world_.broadcast(path);
    world_.broadcast(owner);
    job.checkpoint = folder_ = {path, owner};
    if (!folder_.in_use()) return;
    try {
        world_.together([&] { folder_.require_writable(world_.rank()); });
    } catch (const JobError& error) {
        // Only rank 0 needs to reach the result's folder.
        if (!job.config.checkpoint.folder.empty()) throw;
        if (world_.is_root())
            outcome.warn(cat("work in progress cannot be saved, so a stop will end with status 1: ", error.what()));
    }
}

void Restart::note_writing(const fs::path& temporary, const std::string& summary) const {
    if (!folder_.in_use()) return;
    Packer packer;
    packer(temporary.filename().string(), summary);
    checkpoint::write_record(folder_.writing(), folder_.owner, packer.bytes);
}

void Restart::succeed() {
    world_.on_root([&] {
        folder_.clear();
        lock_.reset();
        folder_.remove();
    });
    if (world_.node().is_root()) folder_.remove();  // the folder may be on each node's own disk
}

void Restart::fail(ExitStatus status, const Outcome& outcome) const {
    if (!lock_ || !folder_.has_plan()) return;
    const bool stopped = status == ExitStatus::stopped;
    if (outcome.hopeless || (!stopped && folder_.work_bytes() == 0)) return folder_.clear();
    log::info("the work so far is kept in " + folder_.path().string());
    if (!stopped && status != ExitStatus::failed && (!outcome.resumed || follows_failure_))
        checkpoint::OpenFile(std::fopen(folder_.failed().c_str(), "wbe")).reset();
}

}  // namespace ptycho
