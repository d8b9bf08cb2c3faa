#include <algorithm>
#include <iomanip>
#include <iostream>
#include <set>

#include "commands.hpp"
#include "core/version.hpp"
#include "devices/rank_devices.hpp"
#include "devices/self_test.hpp"
#include "log/log.hpp"
#include "report.hpp"

namespace ptycho::commands {
namespace {

struct Candidate {
    std::string backend;
    backends::Visible device;
};

/// Each device of a node falls to the first rank that sees it.
std::vector<Candidate> own_devices(const Communicator& world, const Config& config) {
    const Communicator node = world.node();
    const auto& asked = config.device.backend;
    const bool all = std::ranges::count(asked, "auto") > 0;
    const auto names = all ? backends::built() : asked;
    std::vector<Candidate> own;
    for (const std::string& name : std::set(names.begin(), names.end())) {
        DeviceView view;
        world.together([&] {
            view = backends::visible(name);
            if (view.empty() && !all) backends::open(name, 0);  // throws, and says what is missing
        });
        const std::vector<DeviceView> views = gather_views(node, view);
        world.together([&] {
            const auto allowed = name == "cpu" ? views : allowed_devices(views, config.device);
            std::set<std::string> taken;
            for (int rank = 0; rank <= node.rank(); ++rank)
                for (const backends::Visible& device : allowed[rank])
                    if (taken.insert(device.identity).second && rank == node.rank()) own.push_back({name, device});
        });
    }
    return own;
}

Json verify_device(const Candidate& candidate, const std::vector<DeviceCheck>& checks) {
    const auto& [name, device] = candidate;
    log::info(cat("checking ", name, " on ", device.name));
    Json report{{"node", node_name()},
                {"backend", name},
                {"device", device.index},
                {"name", device.name},
                {"identity", device.identity},
                {"total_bytes", device.total_bytes},
                {"passed", true},
                {"checks", Json::array()}};
    std::unique_ptr<Backend> backend;
    try {
        backend = backends::open(name, device.index);
    } catch (const Error& error) {
        report["passed"] = false;
        report["fault"] = error.what();
        return report;
    }
    for (const DeviceCheck& check : checks) {
        const Verdict verdict = run_check(*backend, check);
        report["checks"].push_back({{"name", check.problem.name},
                                    {"difference", verdict.difference.relative},
                                    {"stage", verdict.difference.stage},
                                    {"tolerance", check.tolerance},
                                    {"same_bits", verdict.same_bits},
                                    {"fault", verdict.fault}});
        if (!verdict.fault.empty()) report["passed"] = false;
    }
    return report;
}

void print_verdicts(const Json& device) {
    const auto text = [](const Json& value) { return printable(value.get<std::string>()); };
    const auto row = [](const std::string& check, const std::string& difference, const std::string& limit,
                        const std::string& bits, const std::string& result) {
        std::cout << std::left << "  " << std::setw(44) << check << std::setw(12) << difference << std::setw(8) << limit
                  << std::setw(11) << bits << result << '\n';
    };
    std::cout << '\n'
              << text(device["backend"]) << " device " << device["device"] << " of " << text(device["node"]) << ": "
              << text(device["name"]) << ", " << bytes_text(device["total_bytes"].get<std::size_t>()) << '\n';
    row("check", "difference", "limit", "same bits", "result");
    if (device.contains("fault")) row("opening the device", "-", "-", "-", "FAILED: " + text(device["fault"]));
    for (const Json& check : device["checks"]) {
        const std::string fault = text(check["fault"]);
        row(text(check["name"]), check["difference"].is_null() ? "-" : rounded(check["difference"].get<double>(), 2),
            rounded(check["tolerance"].get<double>()), check["same_bits"].get<bool>() ? "yes" : "no",
            fault.empty() ? "ok" : "FAILED: " + fault);
    }
}

}  // namespace

void verify(const Communicator& world, const Config& config, bool json) {
    const std::vector<Candidate> own = own_devices(world, config);
    Json mine = Json::array();
    world.together([&] {
        if (own.empty()) return;
        const std::vector<DeviceCheck> checks = device_checks();
        for (const Candidate& candidate : own) mine.push_back(verify_device(candidate, checks));
    });
    const auto parts = world.all_gather(mine.dump(-1, ' ', false, Json::error_handler_t::replace));
    world.on_root([&] {
        Json all = Json::array();
        for (const std::string& part : parts)
            for (const Json& device : Json::parse(part)) all.push_back(device);
        const auto failed =
            std::count_if(all.begin(), all.end(), [](const Json& device) { return device["passed"] == false; });
        std::vector<std::string> unchecked = backends::built();
        for (const Json& device : all) std::erase(unchecked, device["backend"].get<std::string>());
        if (json) {
            print_json({{"version", program_version},
                        {"built", backends::built()},
                        {"unchecked", unchecked},
                        {"passed", failed == 0},
                        {"devices", all}});
        } else {
            std::cout << "ptycho-dm " << program_version << ", built for " << join(backends::built()) << '\n';
            for (const Json& device : all) print_verdicts(device);
            std::cout << "\nDevices passed: " << std::ssize(all) - failed << " of " << all.size() << '\n';
            if (!unchecked.empty()) std::cout << "No device was checked for: " << join(unchecked) << '\n';
        }
        std::cout.flush();
        if (failed > 0)
            throw RunError(
                "the checks failed on ", failed, " of ", all.size(),
                " devices; avoid those with device.backend or device.ids, and paste the table into a bug report");
    });
}

}  // namespace ptycho::commands
