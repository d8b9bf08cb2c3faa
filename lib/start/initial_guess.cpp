#include "start/initial_guess.hpp"

#include <algorithm>
#include <cmath>

#include "io/stored_result.hpp"
#include "log/log.hpp"
#include "optics/modes.hpp"
#include "scan/mean_frame.hpp"
#include "start/aperture.hpp"
#include "start/defocus_search.hpp"
#include "start/from_result.hpp"
#include "start/initial_probe.hpp"

namespace ptycho {
namespace {

/// As the schema has it for probe.modes.
constexpr std::size_t most_stored_modes = 32;

void require_whole_aperture(const Config& config) {
    const Config::Aperture& aperture = config.probe.aperture;
    if (!aperture.size_m) {
        for (const auto& [key, value] : config.settings)
            if (key.starts_with("probe.aperture."))
                throw InputError(key, " is set, but probe.aperture.size_m is not; give the aperture's size");
        return;
    }
    if (!config.probe.file.empty())
        throw InputError("probe.file and probe.aperture each give a first probe; remove one");
    if (aperture.stop_m && *aperture.stop_m >= std::min(aperture.size_m->row, aperture.size_m->column))
        throw InputError("probe.aperture.stop_m is ", length_text(*aperture.stop_m),
                         ", but probe.aperture.size_m only ", size_text(*aperture.size_m),
                         "; give a stop that is smaller than the aperture");
}

void scale_to_counts(Probe& probe, double counts) {
    scale(probe, static_cast<float>(std::sqrt(counts / power(probe))));
}

Probe probe_from_file(const Job& job) {
    const Config::ProbeStart& settings = job.config.probe;
    Probe probe(job.model().modes, Image<Complex>(job.scan.geometry.frame));
    job.world.on_root([&] {
        if (settings.defocus_m) log::info("probe.defocus_m is not used, as probe.file gives the probe on the sample");
        probe = stored_probe(settings, job.scan.geometry);
    });
    for (auto& mode : probe) job.world.broadcast(mode.values);
    // A fixed probe needs no survey, but the survey's refusals and warnings hold for any start.
    const double counts = total_counts(survey(job).mean_frame.values);
    if (settings.update) scale_to_counts(probe, counts);
    return probe;
}

Probe probe_from_pinhole(const Job& job) {
    const Config::ProbeStart& settings = job.config.probe;
    Probe probe;
    job.world.together([&] {
        // Trials sweep through a focus, and trust a fit by how it differs from that on the other side.
        if (!settings.defocus_m || *settings.defocus_m < 0)
            throw InputError("probe.defocus_m is ", settings.defocus_m ? "negative" : "auto",
                             ", but a pinhole has no focus; set it to the way from the aperture to the sample, or give "
                             "a lens its probe.aperture.focal_length_m");
        probe = {pinhole_beam(settings.aperture, job.scan.geometry, *settings.defocus_m)};
        add_weak_modes(probe, job.model().modes);
    });
    scale_to_counts(probe, total_counts(survey(job).mean_frame.values));
    return probe;
}

/// The survey, with a described lens's frame in place of the mean frame, at the same counts.
FrameSample sample_of_beam(const Job& job) {
    const Config::ProbeStart& settings = job.config.probe;
    if (!settings.aperture.size_m) return survey(job);
    Image<float> frame;
    job.world.together(
        [&] { frame = lens_frame(settings.aperture, job.scan.geometry, settings.defocus_m.value_or(0)); });
    FrameSample found = survey(job);
    const auto factor = static_cast<float>(total_counts(found.mean_frame.values) / total_counts(frame.values));
    for (float& counts : frame.values) counts *= factor;
    found.mean_frame = std::move(frame);
    return found;
}

}  // namespace

void settle_start(Config& config) {
    require_whole_aperture(config);
    if (config.probe.modes) return;
    const std::size_t modes = config.probe.file.empty() ? 1 : StoredResult(config.probe.file).probe().size();
    if (modes > most_stored_modes)
        throw InputError("probe.file ", config.probe.file.string(), " has ", modes, " modes; set probe.modes to ",
                         most_stored_modes, " or fewer");
    resolve(config, "probe.modes", cat(modes));
}

std::function<Image<Complex>(Region)> initial_object(const Job& job) {
    return job.config.object.file.empty() ? nullptr : stored_object(job.config.object.file, job.scan);
}

Start find_start(const Job& job) {
    const Config::ProbeStart& settings = job.config.probe;
    Start start;
    job.world.on_root([&] { start.object = initial_object(job); });
    if (!settings.file.empty()) {
        start.probe = probe_from_file(job);
    } else if (settings.aperture.size_m && !settings.aperture.focal_length_m) {
        start.probe = probe_from_pinhole(job);
        start.defocus_m = settings.defocus_m;
    } else {
        const FrameSample beam = sample_of_beam(job);
        start.defocus_m = settings.defocus_m ? *settings.defocus_m : find_defocus(job, beam);
        start.probe = initial_probe(beam.mean_frame, job.scan.geometry, *start.defocus_m, job.model().modes);
    }
    return start;
}

}  // namespace ptycho
