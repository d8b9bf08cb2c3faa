#include "devices/assignment.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "catch.hpp"
#include "core/random.hpp"
#include "devices/backends.hpp"
#include "devices/cost_model.hpp"
#include "devices/self_test.hpp"

namespace ptycho {
namespace {

/// One letter for each device, numbered from 0 as a launcher would.
DeviceView seeing(const std::string& letters, const std::map<char, int>& busy = {}) {
    DeviceView view;
    for (const char letter : letters)
        view.push_back({static_cast<int>(view.size()),
                        {letter},
                        {letter},
                        1000,
                        0,
                        busy.contains(letter) ? busy.at(letter) : 0,
                        5e9});
    return view;
}

Config::Device with_ids(const std::string& ids) { return parse_config("{}", {{}, {"device.ids=" + ids}}).device; }

/// The ranks' devices, a bar, and the idle ones.
std::string seating(const std::vector<DeviceView>& views, const std::string& ids = "all") {
    const Placement placement = place_ranks(views, with_ids(ids));
    std::string letters;
    for (std::size_t rank = 0; rank < views.size(); ++rank) {
        const auto& device = placement.devices[rank];
        letters += device ? views[rank].at(device->index).identity : "-";
    }
    return letters + '|' + join(placement.idle, "");
}

TEST_CASE("ranks that see all devices spread over them, least loaded first") {
    CHECK(seating(std::vector(5, seeing("abc"))) == "abcab|");
    DeviceView view = seeing("abcd", {{'a', 90}});
    view[1].used_bytes = 400;
    view[2].used_bytes = 20;
    CHECK(seating({view, {}, view, view}) == "c-db|a");
}

TEST_CASE("ranks that saw different loads go by the first one's") {
    CHECK(seating({seeing("abc", {{'a', 90}}), seeing("abc", {{'b', 90}})}, "1") == "bb|");
}

TEST_CASE("ranks that each see their own device as number 0 keep it") {
    for (const char* ids : {"all", "1", "3", "[0]"})
        CHECK(seating({seeing("a"), seeing("b"), seeing("c")}, ids) == "abc|");
}

TEST_CASE("ranks make room for one that sees less") {
    CHECK(seating({seeing("ab"), seeing("bc"), seeing("a")}) == "bca|");
}

TEST_CASE("no spread of overlapping views is more even than the chosen one") {
    Random random(1);
    const auto unevenness = [](const std::string& letters) {
        std::ptrdiff_t pairs = 0;
        for (const char letter : letters) pairs += std::ranges::count(letters, letter);
        return pairs;
    };
    for (int trial = 0; trial < 100; ++trial) {
        std::vector<DeviceView> views;
        std::vector<std::string> spreads{""};
        for (int rank = 0; rank < 5; ++rank) {
            const std::string seen = std::string("abcdab").substr(random.below(4), 1 + random.below(3));
            views.push_back(seeing(seen));
            std::vector<std::string> longer;
            for (const std::string& spread : spreads)
                for (const char letter : seen) longer.push_back(spread + letter);
            spreads = longer;
        }
        CHECK(unevenness(seating(views).substr(0, 5)) == unevenness(std::ranges::min(spreads, {}, unevenness)));
    }
}

TEST_CASE("a count takes the least loaded devices, and a list is taken in turn whatever the load") {
    const DeviceView view = seeing("abcd", {{'a', 90}});
    CHECK(seating({view, view, view}, "2") == "bcb|");
    CHECK(seating({view}, "2") == "b|c");
    CHECK(seating({view, {}, view, view}, "[3, 0]") == "d-ad|");
    CHECK(mentions(error_of([&] { seating({view}, "5"); }), "see 4"));
    CHECK(error_of([&] { seating({view}, "[4]"); }).status() == ExitStatus::no_device);
}

TEST_CASE("auto takes a GPU only where it gains more than it costs") {
    const RankOffer gpu{4e8, 1e10, 1, true};
    const Workload small{1e6, 1, 100};
    const Workload large{1e8, 1, 100};
    const auto pays = [](const std::vector<RankOffer>& ranks, const std::optional<Workload>& work) {
        return weigh_gpus(ranks, work).use_gpus;
    };
    CHECK_FALSE(pays({gpu}, small));
    CHECK(pays({gpu}, large));
    CHECK(pays({gpu}, Workload{1e6, 3, 300}));
    CHECK(pays({gpu}, std::nullopt));
    CHECK_FALSE(pays(std::vector(100, gpu), large));                         // each has too little to do
    CHECK_FALSE(pays({gpu}, Workload{1e10, 1, 0}));                          // all transfer
    CHECK_FALSE(pays({{4e8, 2e8, 1, true}}, large));                         // slower than the cores
    CHECK_FALSE(pays({{4e8, 4e8, 0, true}, {4e8, 1e10, 1, false}}, large));  // only the named rank has one
    CHECK(pays({gpu, {4e8, 1e10, 1, false}}, small));                        // the job waits for a start-up anyway
    CHECK(weigh_gpus(std::vector{gpu}, small).reason.find("0.25 s on the CPU") != std::string::npos);
}

TEST_CASE("the whole job that verify runs lowers its residual, and moves its positions") {
    const auto arrays = device_checks(false).back().expected.front().arrays;
    const auto& residuals = arrays.back();
    REQUIRE(residuals.size() == 20);
    CHECK(residuals.back().real() < 0.1 * residuals.front().real());
    CHECK(std::ranges::count_if(arrays.at(arrays.size() - 2), [](auto move) { return std::abs(move) > 0.1; }) > 20);
}

TEST_CASE("a check is failed by a last bit that changes, by a NaN and by an error") {
    const auto backend = backends::open("cpu");
    const auto fault = [&](auto value_of_run) {
        int runs = 0;
        const auto run = [&](Stages&, const reference::Problem&) {
            return reference::Trace{{"a stage", {{value_of_run(runs++)}}}};
        };
        return run_check(*backend, {reference::awkward_problems().front(), run, 1e-4, {{"a stage", {{1.0}}}}}).fault;
    };
    CHECK(fault([](int) { return 1.00001; }).empty());
    CHECK(fault([](int run) { return 1 + run * 0x1p-52; }) == "a second run gives other bits");
    CHECK(fault([](int) { return std::nan(""); }) == "disagrees after a stage");
    CHECK(fault([](int) -> double { throw DeviceError("lost"); }) == "lost");
}

}  // namespace
}  // namespace ptycho
