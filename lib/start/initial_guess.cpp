#include "start/initial_guess.hpp"

#include <cmath>

#include "log/log.hpp"
#include "optics/modes.hpp"
#include "scan/mean_frame.hpp"
#include "start/defocus_search.hpp"
#include "start/from_result.hpp"
#include "start/initial_probe.hpp"

namespace ptycho {
namespace {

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
    // A fixed probe needs no sample, but the sample's refusals and warnings hold for any start.
    const double counts = total_counts(sample_frames(job).mean_frame.values);
    if (settings.update) scale_to_counts(probe, counts);
    if (const double ratio = power(probe) / counts; job.world.is_root() && (ratio > 100 || ratio < 0.1))
        log::warning(cat("the fixed probe has ", rounded(ratio),
                         " times the photons of the mean frame, so the object's amplitude will be about ",
                         rounded(1 / std::sqrt(ratio)),
                         "; unless the sample absorbs that much, scale the probe, or set probe.update=true"));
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
    scale_to_counts(probe, total_counts(sample_frames(job).mean_frame.values));
    return probe;
}

/// The sample, with a described lens's frame in place of the mean frame, at the same counts.
FrameSample sample_of_beam(const Job& job) {
    const Config::ProbeStart& settings = job.config.probe;
    if (!settings.aperture.size_m) return sample_frames(job, !settings.defocus_m);
    Image<float> frame;
    job.world.together(
        [&] { frame = lens_frame(settings.aperture, job.scan.geometry, settings.defocus_m.value_or(0)); });
    FrameSample found = sample_frames(job, !settings.defocus_m);
    const auto factor = static_cast<float>(total_counts(found.mean_frame.values) / total_counts(frame.values));
    for (float& counts : frame.values) counts *= factor;
    found.mean_frame = std::move(frame);
    return found;
}

}  // namespace

InitialObject initial_object(const Job& job) {
    return job.config.object.file.empty() ? nullptr : stored_object(job.config.object.file, job.scan);
}

void choose_initial_probe(Job& job) {
    const Config::ProbeStart& settings = job.config.probe;
    Choices& choices = job.choices;
    if (!settings.file.empty()) {
        choices.initial_probe = probe_from_file(job);
    } else if (settings.aperture.size_m && !settings.aperture.focal_length_m) {
        choices.initial_probe = probe_from_pinhole(job);
        choices.defocus_m = settings.defocus_m;
    } else {
        const FrameSample beam = sample_of_beam(job);
        choices.defocus_m = settings.defocus_m ? *settings.defocus_m : find_defocus(job, beam);
        choices.initial_probe =
            initial_probe(beam.mean_frame, job.scan.geometry, *choices.defocus_m, job.model().modes);
    }
}

}  // namespace ptycho
