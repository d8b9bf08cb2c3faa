#include <iomanip>

#include "commands.hpp"
#include "workflow/inspect.hpp"

namespace ptycho::commands {
namespace {

/// Trials this close say nothing about which is right.
constexpr double tied_ratio = 1.15;

Json settings_of(const OrientationFit& fit) {
    return {{"input.transpose", fit.orientation.transpose},
            {"input.flip_rows", fit.orientation.flip_rows},
            {"input.flip_columns", fit.orientation.flip_columns},
            {"probe.defocus_m", std::stod(rounded(fit.defocus_m))}};
}

std::size_t tied_with_best(const std::vector<OrientationFit>& fits) {
    return std::ranges::count_if(
        fits, [&](const OrientationFit& fit) { return fit.misfit <= tied_ratio * fits.front().misfit; });
}

void print_ranking(const std::vector<OrientationFit>& fits) {
    std::cout << "place  misfit     transpose  flip_rows  flip_columns  defocus_m\n" << std::left << std::boolalpha;
    for (std::size_t i = 0; i < fits.size(); ++i) {
        const auto& [orientation, defocus_m, misfit] = fits[i];
        std::cout << std::setw(7) << i / 2 + 1 << std::setw(11) << rounded(misfit) << std::setw(11)
                  << orientation.transpose << std::setw(11) << orientation.flip_rows << std::setw(14)
                  << orientation.flip_columns << rounded(defocus_m) << '\n';
    }
    const auto flags = [&](std::size_t i) {
        const Json settings = settings_of(fits[i]);
        std::string text;
        for (const auto& [key, value] : settings.items()) text += cat(" --set ", key, '=', value.dump());
        return text;
    };
    const Json best = settings_of(fits[0]);
    std::cout
        << "\nThe settings to paste, on the command line or at the top level of the job file:\n " << flags(0) << "\n  "
        << best.dump().substr(1, best.dump().size() - 2) << ",\n\n"
        << "No data can tell the two lines of a place apart: one gives the other's object turned by 180 degrees, with\n"
        << "the opposite phase and defocus. If your sample was on the other side of the focus (positive is "
           "downstream),\n"
        << "or if its dense parts come out bright in phase, use the other:\n " << flags(1) << '\n';
    if (const std::size_t places = tied_with_best(fits) / 2; places > 1)
        std::cout << "\nThese data cannot tell the first " << places
                  << " places apart either. Check the positions and the geometry\n"
                  << "with inspect, or choose a part of the scan with more structure by input.range.\n";
}

}  // namespace

void orient(const Communicator& world, const Config& config, bool json) {
    const auto fits = find_orientations(world, config);
    Json report{{"tied_with_best", tied_with_best(fits)}};
    for (std::size_t i = 0; i < fits.size(); ++i)
        report["orientations"].push_back(
            {{"place", i / 2 + 1}, {"misfit", fits[i].misfit}, {"settings", settings_of(fits[i])}});
    print_report(world, report, json, [&](const Json& /*report*/) { print_ranking(fits); });
}

}  // namespace ptycho::commands
