#include "workflow/hardware.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/host.hpp"
#include "core/version.hpp"
#include "devices/rank_devices.hpp"
#include "devices/self_test.hpp"
#include "io/stored_result.hpp"
#include "job/job.hpp"
#include "log/log.hpp"

namespace ptycho {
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
        const std::vector<DeviceView> views = node.all_gather(view);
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

}  // namespace

double results_apart(const std::filesystem::path& first, const std::filesystem::path& second) {
    const auto arrays_of = [](const StoredResult& result) {
        reference::Snapshot arrays;
        arrays.add(result.object({0, 0, result.object_shape()}).values);
        arrays.arrays.emplace_back();
        for (const auto& mode : result.probe())
            std::ranges::copy(mode.values, std::back_inserter(arrays.arrays.back()));
        return reference::Trace{arrays};
    };
    return reference::difference(arrays_of(StoredResult(first)), arrays_of(StoredResult(second)), 0).relative;
}

Json list_devices(const Communicator& world, const Config& config) {
    const Devices found = open_devices(world, config.device, find_workload(world, config));
    const RankDevice& its = found.own();
    const Json mine{{"rank", world.rank()},
                    {"node", node_name()},
                    {"backend", its.backend},
                    {"device", its.index},
                    {"name", its.name},
                    {"identity", found.backend->info().identity},
                    {"ranks_on_device", its.sharers},
                    {"memory_bytes", its.budget.memory_bytes},
                    {"threads", its.budget.threads},
                    {"speed", its.pixels_per_s}};
    Json report;
    for (const std::string& text : world.all_gather(json_text(mine))) report["ranks"].push_back(Json::parse(text));
    return report;
}

Json verify_devices(const Communicator& world, const Config& config, bool full) {
    const std::vector<Candidate> own = own_devices(world, config);
    Json mine = Json::array();
    world.together([&] {
        if (own.empty()) return;
        const std::vector<DeviceCheck> checks = device_checks(full);
        for (const Candidate& candidate : own) mine.push_back(verify_device(candidate, checks));
    });
    Json all = Json::array();
    for (const std::string& part : world.all_gather(json_text(mine)))
        for (const Json& device : Json::parse(part)) all.push_back(device);
    std::vector<std::string> unchecked = backends::built();
    for (const Json& device : all) std::erase(unchecked, device["backend"].get<std::string>());
    const bool passed =
        std::all_of(all.begin(), all.end(), [](const Json& device) { return device["passed"] == true; });
    return {{"version", program_version},
            {"built", backends::built()},
            {"unchecked", unchecked},
            {"passed", passed},
            {"devices", all}};
}

}  // namespace ptycho
