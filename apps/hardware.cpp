#include <iomanip>

#include "commands.hpp"
#include "core/version.hpp"

namespace ptycho::commands {
namespace {

void print_verdicts(const Json& device) {
    const auto row = [](const std::string& check, const std::string& difference, const std::string& limit,
                        const std::string& bits, const std::string& result) {
        std::cout << std::left << "  " << std::setw(44) << check << std::setw(12) << difference << std::setw(8) << limit
                  << std::setw(11) << bits << result << '\n';
    };
    std::cout << '\n'
              << text_of(device["backend"]) << " device " << device["device"] << " of " << text_of(device["node"])
              << ": " << text_of(device["name"]) << ", " << bytes_text(device["total_bytes"].get<std::size_t>())
              << '\n';
    row("check", "difference", "limit", "same bits", "result");
    if (device.contains("fault")) row("opening the device", "-", "-", "-", "FAILED: " + text_of(device["fault"]));
    for (const Json& check : device["checks"]) {
        const std::string fault = text_of(check["fault"]);
        row(text_of(check["name"]), check["difference"].is_null() ? "-" : rounded(check["difference"].get<double>(), 2),
            rounded(check["tolerance"].get<double>()), check["same_bits"].get<bool>() ? "yes" : "no",
            fault.empty() ? "ok" : "FAILED: " + fault);
    }
}

}  // namespace

void print_devices(const Json& report) {
    double all_speeds = 0;
    for (const Json& rank : report["ranks"]) all_speeds += rank["speed"].get<double>();
    std::cout << "rank  back end  device  ranks on it  memory     threads  speed   node, name\n" << std::left;
    for (const Json& its : report["ranks"])
        std::cout << std::setw(6) << its["rank"].dump() << std::setw(10) << text_of(its["backend"]) << std::setw(8)
                  << its["device"].dump() << std::setw(13) << its["ranks_on_device"].dump() << std::setw(11)
                  << bytes_text(its["memory_bytes"]) << std::setw(9) << its["threads"].dump() << std::setw(8)
                  << rounded(100 * its["speed"].get<double>() / all_speeds) + '%' << text_of(its["node"]) << ", "
                  << text_of(its["name"]) << '\n';
}

void verify(const Communicator& world, const Config& config, const VerifyOptions& options, bool json) {
    if (!options.results.empty()) {
        Json apart;
        world.on_root([&] { apart["difference"] = results_apart(options.results[0], options.results[1]); });
        return print_report(world, apart, json, [](const Json& report) {
            std::cout << rounded(report["difference"].get<double>(), 2) << '\n';
        });
    }
    const Json report = verify_devices(world, config, options.full);
    const Json& all = report["devices"];
    const auto failed =
        std::count_if(all.begin(), all.end(), [](const Json& device) { return device["passed"] == false; });
    print_report(world, report, json, [&](const Json& /*report*/) {
        std::cout << "ptycho-dm " << program_version << ", built for "
                  << join(report["built"].get<std::vector<std::string>>()) << '\n';
        for (const Json& device : all) print_verdicts(device);
        std::cout << "\nDevices passed: " << std::ssize(all) - failed << " of " << all.size() << '\n';
        if (!report["unchecked"].empty())
            std::cout << "No device was checked for: " << join(report["unchecked"].get<std::vector<std::string>>())
                      << '\n';
    });
    world.together([&] {
        if (failed > 0)
            throw RunError(
                "the checks failed on ", failed, " of ", all.size(),
                " devices; avoid those with device.backend or device.ids, and paste the table into a bug report");
    });
}

}  // namespace ptycho::commands
