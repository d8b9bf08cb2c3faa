#include "output/result_file.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/version.hpp"
#include "devices/fft_path.hpp"
#include "io/pending_file.hpp"
#include "io/result.hpp"
#include "log/log.hpp"
#include "optics/modes.hpp"
#include "output/summary.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;







std::vector<double> mode_shares(const Probe& probe) {
    std::vector<double> shares;
    for (const auto& mode : probe) shares.push_back(power(mode) / power(probe));
    return shares;
}

std::size_t most_iterations(const Outcome& outcome) {
    std::size_t most = 0;
    for (const SubsetOutcome& subset : outcome.subsets) most = std::max(most, subset.error.size());
    return most;
}

double worst_disagreement(const Outcome& outcome) {
    return outcome.overlaps.empty() ? 0 : std::ranges::max(outcome.overlaps, {}, &Overlap::disagreement).disagreement;
}

/// Along each axis.
double rms_correction_px(const Job& job, const Mosaic& whole) {
    double sum = 0;
    for (std::size_t j = 0; j < whole.positions_px.size(); ++j)
        sum += (whole.positions_px[j] - job.scan.positions_px[j]).squared();
    return std::sqrt(sum / static_cast<double>(2 * job.scan.kept.size()));
}

void log_figures(const Job& job, const Outcome& outcome) {
    std::vector<std::string> busy;
    busy.reserve(outcome.usages.size());
    for (const Usage& usage : outcome.usages)
        busy.push_back(cat(std::lround(100 * usage.busy_s / usage.elapsed_s), "%"));
    log::info("the share of the waves' time in which each rank's device was solving: " + join(busy));
    const Mosaic& whole = outcome.whole;
    if (whole.probe.size() > 1) {
        std::vector<std::string> shares;
        for (const double share : mode_shares(whole.probe)) shares.push_back(rounded(100 * share) + "%");
        log::info("the probe's modes hold " + join(shares) + " of its power");
    }
    if (!whole.positions_px.empty())
        log::info(cat("the positions were corrected by ", rounded(rms_correction_px(job, whole)),
                      " pixels, RMS on each axis"));
    if (!outcome.overlaps.empty())
        log::info(cat("subsets differ by at most ", rounded(worst_disagreement(outcome)), " where they overlap"));
}

std::string summary(const Job& job, const Plan& plan, const Outcome& outcome) {
    Json all{{"version", program_version},
             {"backend", backend_names(job.devices.ranks)},
             {"mode", job.config.partition.coupled ? "coupled" : "stitch"},
             {"ranks", job.world.size()},
             {"subsets", plan.subsets.size()},
             {"waves", plan.waves()},
             {"frames", job.scan.kept.size()},
             {"iterations", most_iterations(outcome)},
             {"misfit", outcome.misfit_sums.misfit()},
             {"mode_powers", mode_shares(outcome.whole.probe)},
             {"worst_disagreement", worst_disagreement(outcome)},
             {"correction_px", rms_correction_px(job, outcome.whole)},
             {"solved_again", Json::array()},
             {"resumed", outcome.resumed}};
    if (job.config.partition.coupled) all["bytes_per_iteration"] = outcome.exchanged_bytes;
    for (std::size_t k = 0; k < outcome.subsets.size(); ++k) {
        all["subset_misfits"].push_back(outcome.subsets[k].misfit_sums.misfit());
        if (outcome.subsets[k].solved_again) all["solved_again"].push_back(k);
    }
    for (int rank = 0; rank < job.world.size(); ++rank) {
        const RankDevice& device = job.devices.ranks[rank];
        const Usage& usage = outcome.usages[rank];
        const Usage& first = outcome.first_usages[rank];
        all["devices"].push_back(
            {{"backend", device.backend},
             {"name", device.name},
             {"memory_bytes", device.budget.memory_bytes},
             {"threads", device.budget.threads},
             {"fft", fft_name(device.budget.fuse)},
             {"planned_bytes", planned_bytes(plan, job.model(), rank, device.budget.memory_bytes)},
             {"peak_bytes", outcome.peak_device_bytes[rank]},
             {"peak_host_bytes", outcome.peak_host_bytes[rank]},
             {"streamed",
              std::ranges::any_of(plan.subsets, [&](const Subset& one) { return one.rank == rank && one.streamed; })},
             {"busy_s", usage.busy_s},
             {"busy_share", usage.busy_s / usage.elapsed_s},
             {"first_round_s", {{"reading", first.reading_s}, {"busy", first.busy_s}, {"elapsed", first.elapsed_s}}}});
    }
    for (const auto& [name, value, source] : job.scan.notes.facts)
        all["input"].push_back({{"name", name}, {"value", value}, {"source", source}});
    all["warnings"] = job.scan.notes.warnings;
    for (const std::string& warning : outcome.warnings) all["warnings"].push_back(warning);
    for (const auto& [phase, elapsed_s] : outcome.timings_s) all["timings_s"][phase] = elapsed_s;
    return all.dump(2, ' ', false, Json::error_handler_t::replace);
}

const std::vector<Point>& final_positions_px(const Job& job, const Mosaic& whole) {
    return whole.positions_px.empty() ? job.scan.positions_px : whole.positions_px;
}

/// The object is cut to the windows as they have come to lie.
Result assemble(const Job& job, const Plan& plan, const Outcome& outcome, const Config& resolved) {
    const ScanGeometry& geometry = job.scan.geometry;
    const Mosaic& whole = outcome.whole;
    const bool refined = !whole.positions_px.empty();
    const std::vector<Point>& positions_px = final_positions_px(job, whole);
    const Region covered = Bounds(positions_px).covered(geometry.frame);
    const Point corner{1.0 * covered.row, 1.0 * covered.column};
    const Shape centre{geometry.frame.rows / 2, geometry.frame.columns / 2};
    constexpr double dropped = std::numeric_limits<double>::quiet_NaN();
    const auto give_object = [&whole, covered](const BandSink& sink) {
        whole.for_each_band(
            covered, [&](const Patch& band) { sink(band.region.row - covered.row, band.object, band.illumination); });
    };
    Result result{
        .object_shape = covered.shape,
        .give_object = give_object,
        .probe = whole.probe,
        .mode_powers = mode_shares(whole.probe),
        .positions_px = std::vector(job.scan.stored_frames, Point{dropped, dropped}),
        .corrections_px = std::vector(refined ? job.scan.stored_frames : 0, Point{dropped, dropped}),
        .pixel_m = geometry.pixel_m,
        .origin_m = geometry.first_position_m + Point{(corner.row - centre.rows) * geometry.pixel_m.row,
                                                      (corner.column - centre.columns) * geometry.pixel_m.column},
        .wavelength_m = geometry.wavelength_m,
        .subsets = {},
        .overlaps = outcome.overlaps,
        .config_json = to_json(resolved),
        .summary_json = summary(job, plan, outcome)};
    for (std::size_t j = 0; j < job.scan.kept.size(); ++j) {
        result.positions_px[job.scan.kept[j]] = positions_px[j] - corner;
        if (refined) result.corrections_px[job.scan.kept[j]] = positions_px[j] - job.scan.positions_px[j];
    }
    for (std::size_t k = 0; k < plan.subsets.size(); ++k)
        result.subsets.push_back({job.stored_numbers(plan.subsets[k].frames), outcome.subsets[k].error});
    return result;
}

}  // namespace

fs::path picture_path(fs::path result) { return result.replace_extension(".png"); }

void require_output(const Config& config) {
    const fs::path& file = config.output.file;
    if (file.empty()) throw InputError("output.file is not set; name the result in the job file, or with --output");
    if (lower_case(file.extension().string()) == ".png")
        throw InputError("output.file is ", file.string(), ", the name that its picture gets; end it in .cxi");
    for (const fs::path& source : input_files(config))
        if (std::error_code absent; fs::equivalent(file, source, absent))
            throw InputError("output.file is the input ", file.string(), "; choose another name for the result");
    require_writable(file, config.output.overwrite, "set output.overwrite=true");
    require_writable(picture_path(file), true, "");
}

void save(const Job& job, const Plan& plan, const Outcome& outcome, const BeforeWriting& before_writing) {
    const fs::path& file = job.config.output.file;
    log_figures(job, outcome);
    const Config resolved = resolved_config(job, plan, outcome);
    const Result result = assemble(job, plan, outcome, resolved);
    PendingFile pending(file);
    before_writing(pending.path(), result.summary_json);
    write_result(pending.path(), result);
    pending.commit(job.config.output.overwrite);
    log::info(cat("misfit ", rounded(outcome.misfit_sums.misfit()), "; wrote ", file.string()));
    present(job, plan, outcome,
            {resolved, most_iterations(outcome), worst_disagreement(outcome), rms_correction_px(job, outcome.whole),
             Bounds(final_positions_px(job, outcome.whole))});
}

}  // namespace ptycho
