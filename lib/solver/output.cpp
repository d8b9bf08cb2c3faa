#include "solver/output.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/version.hpp"
#include "io/pending_file.hpp"
#include "io/result.hpp"
#include "log/log.hpp"
#include "picture/result_picture.hpp"
#include "solver/iterate.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

fs::path picture_path(fs::path result) { return result.replace_extension(".png"); }

/// Memory and threads stay as given, since they do not change the result.
std::string resolved_config(const Job& job, const Plan& plan, const Outcome& outcome) {
    Config config = job.config;
    resolve(config, "partition.subsets", cat(plan.subsets.size()));
    resolve(config, "probe.defocus_m", json_number(outcome.defocus_m));
    const Point beam = job.scan.geometry.beam_px;
    if (config.input.crop) resolve(config, "input.center_px", Json{beam.row, beam.column}.dump());
    resolve(config, "solver.subpixel", Json(job.scan.geometry.subpixel).dump());
    if (const std::string used = backend_names(job.devices.ranks); used == job.devices.ranks.front().backend)
        resolve(config, "device.backend", Json(used).dump());
    return to_json(config);
}

std::string summary(const Job& job, const Plan& plan, const Outcome& outcome) {
    Json all{{"version", program_version},
             {"backend", backend_names(job.devices.ranks)},
             {"ranks", job.world.size()},
             {"subsets", plan.subsets.size()},
             {"waves", plan.waves()},
             {"frames", job.scan.kept.size()},
             {"iterations", total_iterations(job.config.solver.steps)},
             {"misfit", outcome.misfit},
             {"resumed", false}};
    for (const Solution& solution : outcome.solutions) all["subset_misfits"].push_back(solution.misfit);
    for (const RankDevice& rank : job.devices.ranks)
        all["devices"].push_back({{"backend", rank.backend},
                                  {"name", rank.name},
                                  {"memory_bytes", rank.allowance.memory_bytes},
                                  {"threads", rank.allowance.threads},
                                  {"planned_bytes", 0}});
    for (const Subset& subset : plan.subsets) {
        Json& device = all["devices"][subset.rank];
        device["planned_bytes"] = std::max(device["planned_bytes"].get<std::size_t>(), subset.device_bytes);
        device["peak_bytes"] = outcome.peak_device_bytes[subset.rank];
    }
    for (const auto& [name, value, source] : job.scan.notes.facts)
        all["input"].push_back({{"name", name}, {"value", value}, {"source", source}});
    all["warnings"] = job.scan.notes.warnings;
    for (const auto& [phase, elapsed_s] : outcome.timings_s) all["timings_s"][phase] = elapsed_s;
    return all.dump(2, ' ', false, Json::error_handler_t::replace);
}

Result assemble(const Job& job, const Plan& plan, Outcome outcome) {
    const ScanGeometry& geometry = job.scan.geometry;
    constexpr double dropped = std::numeric_limits<double>::quiet_NaN();
    const Shape centre{geometry.frame.rows / 2, geometry.frame.columns / 2};
    Result result{.model = std::move(outcome.whole.model),
                  .illumination = std::move(outcome.whole.illumination),
                  .positions_px = std::vector(job.scan.stored_frames, Point{dropped, dropped}),
                  .pixel_m = geometry.pixel_m,
                  .origin_m = geometry.first_position_m -
                              Point{centre.rows * geometry.pixel_m.row, centre.columns * geometry.pixel_m.column},
                  .wavelength_m = geometry.wavelength_m,
                  .subsets = {},
                  .config_json = resolved_config(job, plan, outcome),
                  .summary_json = summary(job, plan, outcome)};
    for (std::size_t j = 0; j < job.scan.kept.size(); ++j)
        result.positions_px[job.scan.kept[j]] = job.scan.positions_px[j];
    for (std::size_t k = 0; k < plan.subsets.size(); ++k)
        result.subsets.push_back({job.stored_numbers(plan.subsets[k].frames), outcome.solutions[k].error});
    return result;
}

}  // namespace

void require_output(const Config& config) {
    const fs::path& file = config.output.file;
    if (file.empty()) throw InputError("output.file is not set; name the result in the job file, or with --output");
    if (lower_case(file.extension().string()) == ".png")
        throw InputError("output.file is ", file.string(), ", the name that its picture gets; end it in .cxi");
    const Config::Input& input = config.input;
    for (const auto& source :
         {input.file, input.positions.file, input.mask.file, input.dark.file, input.flat.file, input.monitor.file})
        if (std::error_code absent; fs::equivalent(file, source, absent))
            throw InputError("output.file is the input ", file.string(), "; choose another name for the result");
    require_writable(file, config.output.overwrite, "set output.overwrite=true");
    require_writable(picture_path(file), true, "");
}

void save(const Job& job, const Plan& plan, Outcome outcome) {
    const fs::path& file = job.config.output.file;
    const double misfit = outcome.misfit;
    const Result result = assemble(job, plan, std::move(outcome));
    PendingFile pending(file);
    write_result(pending.path(), result);
    pending.commit(job.config.output.overwrite);
    log::info(cat("misfit ", rounded(misfit), "; wrote ", file.string()));
    try {
        write_png(picture_path(file), draw_result(result.model, Bounds(job.scan.positions_px), result.pixel_m));
        log::info("wrote " + picture_path(file).string());
    } catch (const std::exception& error) {
        log::warning(cat("the result is whole, but has no picture: ", error.what()));
    }
}

}  // namespace ptycho
