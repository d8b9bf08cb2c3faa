#include <cmath>
#include <iomanip>

#include "commands.hpp"
#include "workflow/inspect.hpp"

namespace ptycho::commands {
namespace {

/// Trials this close say nothing about which is right.
constexpr double tied_ratio = 1.15;

Json settings_of(const OrientationFit& fit) {
    Json settings{{"input.transpose", fit.orientation.transpose},
                  {"input.flip_rows", fit.orientation.flip_rows},
                  {"input.flip_columns", fit.orientation.flip_columns}};
    const Config::ProbeStart& probe = fit.probe;
    if (fit.rotation_deg != 0) settings["input.positions.rotation_deg"] = std::round(100 * fit.rotation_deg) / 100;
    if (probe.defocus_m) settings["probe.defocus_m"] = *probe.defocus_m;
    if (probe.astigmatism_m) settings["probe.astigmatism_m"] = {probe.astigmatism_m->row, probe.astigmatism_m->column};
    if (probe.aperture.size_m) settings["probe.aperture.size_m"] = probe.aperture.size_m->row;
    return settings;
}

std::size_t tied_with_best(const std::vector<OrientationFit>& fits) {
    return std::ranges::count_if(
        fits, [&](const OrientationFit& fit) { return fit.misfit <= tied_ratio * fits.front().misfit; });
}

void print_ranking(const std::vector<OrientationFit>& fits) {
    std::cout << "place  misfit     transpose  flip_rows  flip_columns  rotation_deg  defocus_m\n"
              << std::left << std::boolalpha;
    for (const auto& [orientation, rotation_deg, probe, misfit, place] : fits) {
        std::cout << std::setw(7) << place << std::setw(11) << rounded(misfit) << std::setw(11) << orientation.transpose
                  << std::setw(11) << orientation.flip_rows << std::setw(14) << orientation.flip_columns
                  << std::setw(14) << rounded(rotation_deg) << (probe.defocus_m ? rounded(*probe.defocus_m) : "-")
                  << '\n';
    }
    const auto flags = [&](std::size_t i) {
        const Json settings = settings_of(fits[i]);
        std::string text;
        for (const auto& [key, value] : settings.items()) text += cat(" --set ", key, '=', value.dump());
        return text;
    };
    const Json best = settings_of(fits[0]);
    std::cout << "\nThe settings to paste, on the command line or at the top level of the job file:\n " << flags(0)
              << "\n  " << best.dump().substr(1, best.dump().size() - 2) << ",\n\n";
    if (fits[1].place > 1)
        std::cout << "A known probe, or the near field, tells an orientation from its twin, which is turned by 180 "
                     "degrees.\n";
    else
        std::cout << "No data can tell the two lines of a place apart: one gives the other's object turned by 180 "
                     "degrees, with\n"
                  << "the opposite phase and defocus. If your sample was on the other side of the focus (positive is "
                     "downstream),\n"
                  << "or if its dense parts come out bright in phase, use the other:\n " << flags(1) << '\n';
    if (const int places = fits[tied_with_best(fits) - 1].place; places > 1)
        std::cout << "\nThese data cannot tell the first " << places
                  << " places apart either. Check the positions and the geometry\n"
                  << "with inspect, or choose a part of the scan with more structure by input.range.\n";
}

}  // namespace

void orient(const Communicator& world, const Config& config, bool json) {
    const auto fits = find_orientations(world, config);
    Json report{{"tied_with_best", tied_with_best(fits)}};
    for (const OrientationFit& fit : fits)
        report["orientations"].push_back(
            {{"place", fit.place}, {"misfit", fit.misfit}, {"settings", settings_of(fit)}});
    print_report(world, report, json, [&](const Json& /*report*/) { print_ranking(fits); });
}

}  // namespace ptycho::commands
