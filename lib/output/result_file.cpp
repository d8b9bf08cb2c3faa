#include "output/result_file.hpp"

#include <limits>

#include "io/pending_file.hpp"
#include "io/result.hpp"
#include "log/log.hpp"
#include "picture/result_picture.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

/// The object is cut to the windows as they have come to lie.
Result assemble(const FinishedJob& finished) {
    const Job& job = finished.job;
    const Reconstruction& found = finished.found;
    const Plan& plan = job.choices.plan;
    const ScanGeometry& geometry = job.scan.geometry;
    const Mosaic& mosaic = found.mosaic;
    const bool refined = finished.refined();
    const std::vector<Point>& positions_px = finished.positions_px();
    const Region covered = Bounds(positions_px).covered(geometry.frame);
    const Point corner{1.0 * covered.row, 1.0 * covered.column};
    const Shape centre{geometry.frame.rows / 2, geometry.frame.columns / 2};
    constexpr double dropped = std::numeric_limits<double>::quiet_NaN();
    const auto give_object = [&mosaic, covered](const BandSink& sink) {
        mosaic.for_each_band(
            covered, [&](const Patch& band) { sink(band.region.row - covered.row, band.object, band.illumination); });
    };
    Result result{
        .object_shape = covered.shape,
        .give_object = give_object,
        .probe = mosaic.probe,
        .mode_powers = finished.mode_shares(),
        .positions_px = std::vector(job.scan.stored_frames, Point{dropped, dropped}),
        .corrections_px = std::vector(refined ? job.scan.stored_frames : 0, Point{dropped, dropped}),
        .pixel_m = geometry.pixel_m,
        .origin_m = geometry.first_position_m + Point{(corner.row - centre.rows) * geometry.pixel_m.row,
                                                      (corner.column - centre.columns) * geometry.pixel_m.column},
        .wavelength_m = geometry.wavelength_m,
        .subsets = {},
        .overlaps = found.overlaps,
        .config_json = to_json(finished.settings()),
        .summary_json = finished.summary()};
    for (std::size_t j = 0; j < job.scan.kept.size(); ++j) {
        result.positions_px[job.scan.kept[j]] = positions_px[j] - corner;
        if (refined) result.corrections_px[job.scan.kept[j]] = positions_px[j] - job.scan.positions_px[j];
    }
    for (std::size_t k = 0; k < plan.subsets.size(); ++k)
        result.subsets.push_back({picked(job.scan.kept, plan.subsets[k].frames), found.subsets[k].error});
    return result;
}

}  // namespace

void require_output(const Config& config, bool overwrite) {
    const fs::path& file = config.output.file;
    if (file.empty()) throw InputError("output.file is not set; name the result in the job file, or with --output");
    if (lower_case(file.extension().string()) == ".png")
        throw InputError("output.file is ", file.string(), ", the name that its picture gets; end it in .cxi");
    for (const fs::path& source : input_files(config))
        if (std::error_code absent; fs::equivalent(file, source, absent))
            throw InputError("output.file is the input ", file.string(), "; choose another name for the result");
    require_writable(file, overwrite, "set output.overwrite=true");
    require_writable(picture_path(file), true, "");
}

void write_result_file(const FinishedJob& finished, bool overwrite, const BeforeWriting& before_writing) {
    const fs::path& file = finished.job.config.output.file;
    const Result result = assemble(finished);
    PendingFile pending(file);
    before_writing(pending.path(), result.summary_json);
    write_result(pending.path(), result);
    pending.commit(overwrite);
    log::info(cat("misfit ", rounded(finished.found.misfit_sums.misfit()), "; wrote ", file.string()));
}

}  // namespace ptycho
