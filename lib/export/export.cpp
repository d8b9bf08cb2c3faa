#include "export/export.hpp"

#include <algorithm>
#include <optional>

#include "core/numbered_names.hpp"
#include "core/text.hpp"
#include "export/nxtomo.hpp"
#include "export/view.hpp"
#include "io/pending_file.hpp"
#include "io/tiff_writer.hpp"
#include "log/log.hpp"
#include "log/progress.hpp"
#include "model/layout.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

std::vector<View> open_views(const ExportOptions& options) {
    std::vector<View> views;
    for (const std::string& name : options.results) {
        for (const std::string& file :
             is_pattern(name) && !fs::exists(name) ? files_matching("", name) : std::vector{name}) {
            View view(file, options.slice, views.empty() ? nullptr : &views.front());
            if (!views.empty() && options.align == "images") view.align_with(views.back());
            if (!options.angles_deg.empty())
                view.angle_deg = options.angles_deg[0] + options.angles_deg[1] * static_cast<double>(views.size());
            views.push_back(std::move(view));
        }
    }
    return views;
}

Region field_of(std::span<const View> views) {
    Bounds bounds(Point{1.0 * views.front().lit().row, 1.0 * views.front().lit().column});
    for (const View& view : views) {
        const Region lit = view.lit();
        bounds.include({1.0 * lit.row, 1.0 * lit.column});
        bounds.include({lit.end_row() - 1.0, lit.end_column() - 1.0});
    }
    return bounds.covered({1, 1});
}

/// The probe's photons hold what a result's normalisation took out of its object.
std::vector<double> amplitude_factors(std::span<const View> views, bool by_beam) {
    double brightest = 0;
    for (const View& view : views) brightest = std::max(brightest, view.empty_space().amplitude * view.probe_norm);
    std::vector<double> factors;
    for (const View& view : views)
        factors.push_back(by_beam ? view.probe_norm / brightest : 1 / view.empty_space().amplitude);
    return factors;
}

void write_stack(const ExportOptions& options, std::span<const View> views, Region field) {
    PendingFile amplitude_file(options.folder / "amplitude.tif");
    PendingFile phase_file(options.folder / "phase.tif");
    std::optional<PendingFile> stack_file;
    {
        TiffWriter amplitudes(amplitude_file.path(), field.shape, views.size(), views.front().pixel_m());
        TiffWriter phases(phase_file.path(), field.shape, views.size(), views.front().pixel_m());
        std::optional<NxTomo> stack;
        if (views.size() > 1) stack.emplace(stack_file.emplace(options.folder / "stack.nx").path(), views, field.shape);
        const std::vector<double> factors = amplitude_factors(views, options.scale == "beam");
        Progress progress;
        for (std::size_t k = 0; k < views.size(); ++k) {
            progress.show("exporting", static_cast<double>(k) / static_cast<double>(views.size()));
            views[k].for_each_band(field, factors[k], [&](int row, Image<float> amplitude, Image<float> phase) {
                if (stack) stack->write(k, row, amplitude, phase);
                amplitudes.write(std::move(amplitude));
                phases.write(std::move(phase));
            });
        }
        progress.end();
        if (stack) stack->close();
    }
    amplitude_file.commit(options.overwrite);
    phase_file.commit(options.overwrite);
    if (stack_file)
        stack_file->commit(options.overwrite);
    else if (const fs::path earlier = options.folder / "stack.nx"; options.overwrite && is_our_stack(earlier))
        fs::remove(earlier);
}

}  // namespace

Json export_images(const ExportOptions& options) {
    std::vector<View> views = open_views(options);
    std::vector<std::string> files;
    for (const char* name : {"phase.tif", "amplitude.tif", "stack.nx"}) {
        const bool tiff = files.size() < 2;
        if (!tiff && views.size() == 1) break;
        files.push_back(options.folder / name);
        require_replaceable(files.back(), options.overwrite, "pass --overwrite", tiff ? is_our_tiff : is_our_stack,
                            "stack");
    }
    const Region field = field_of(views);
    std::optional<Region> air;
    if (const auto& box = options.air; !box.empty()) air = Region{box[0], box[1], {box[2], box[3]}};
    const Point pixel_m = views.front().pixel_m();
    Json report{{"files", files},
                {"region_px", {field.row, field.column, field.shape.rows, field.shape.columns}},
                {"pixel_m", {pixel_m.row, pixel_m.column}}};
    for (View& view : views) {
        view.find_empty_space(field, air);
        const EmptySpace& empty = view.empty_space();
        if (empty.share < 0.03)
            log::warning(cat(view.file().string(),
                             " shows hardly any empty space, so its phase may keep a ramp; name some with --air"));
        report["pages"].push_back({{"result", view.file().string()},
                                   {"energy_ev", view.energy_ev},
                                   {"angle_deg", view.angle_deg ? Json(*view.angle_deg) : Json()},
                                   {"shift_px", {view.shift_px().row, view.shift_px().column}},
                                   {"ramp_rad_per_px", {empty.phase.slope.row, empty.phase.slope.column}},
                                   {"empty_share", empty.share}});
    }
    write_stack(options, views, field);
    log::info(cat("wrote ", join(files), ": ", views.size(), views.size() == 1 ? " page of " : " pages of ",
                  field.shape, " pixels of ", size_text(pixel_m)));
    if (views.size() > 1 && std::ranges::any_of(views, [](const View& view) { return !view.angle_deg; }))
        log::info("some results have no angle, so theirs are NaN in the stack; --angles gives them");
    return report;
}

}  // namespace ptycho
