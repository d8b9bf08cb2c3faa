#include "config/schema.hpp"

#include <numeric>

#include "config/values.hpp"
#include "core/text.hpp"

namespace ptycho {
namespace {

using namespace values;  // NOLINT(google-build-using-namespace)
using Value = const Json&;

constexpr int most_int = 2'000'000'000;

std::vector<int> device_ids(Value value) {
    if (is_word(value, "all")) return {};
    if (value.is_array()) return one_or_more(value, whole, 0, 1023);
    std::vector<int> ids(whole(value, 1, 1024));
    std::iota(ids.begin(), ids.end(), 0);
    return ids;
}

}  // namespace

// clang-format off
const std::vector<Key>& schema() {
    static const std::vector<Key> keys{
        {"version", "1", "1, the only version that this program reads", "The version of the job file format.",
         [](Value v, Config&) { whole(v, 1, config_version); }},

        {"input.file", nullptr, "a path", "The scan. Required.",
         [](Value v, Config& c) { c.input.file = text(v); }},
        {"input.read_on", R"("each")", R"("each" or "root")",
         "Whether each rank reads its own frames, or rank 0 reads them all and sends them by MPI.",
         [](Value v, Config& c) { c.input.read_on_root = choice(v, {"each", "root"}) == "root"; }},

        {"geometry.energy_ev", nullptr, "a number from 1 to 1e7", "The photon energy, in place of the file's.",
         [](Value v, Config& c) { c.geometry.energy_ev = number(v, 1, 1e7); }},
        {"geometry.distance_m", nullptr, "a number from 1e-4 to 100", "Sample to detector, in place of the file's.",
         [](Value v, Config& c) { c.geometry.distance_m = number(v, 1e-4, 100); }},
        {"geometry.detector_pixel_m", nullptr, "a number from 1e-8 to 0.01, or [height, width]",
         "A stored pixel's size, in place of the file's.",
         [](Value v, Config& c) { c.geometry.detector_pixel_m = pair(v, 1e-8, 0.01); }},

        {"probe.defocus_m", nullptr, "a number from -10 to 10",
         "Focus to sample, positive when the sample is downstream. Required.",
         [](Value v, Config& c) { c.probe.defocus_m = number(v, -10, 10); }},
        {"probe.modes", "1", "a whole number from 1 to 32", "Mutually incoherent probe modes.",
         [](Value v, Config& c) { c.probe.modes = whole(v, 1, 32); }},
        {"probe.update", "true", "true or false", "With false, the first probe is held fixed.",
         [](Value v, Config& c) { c.probe.update = flag(v); }},

        {"solver.steps", R"([{"algorithm": "dm", "iterations": 160}, {"algorithm": "ap", "iterations": 40}])",
         R"(a list of {"algorithm": "dm" or "ap", "iterations": up to 1e6}, not all 0)",
         "The Difference Map and alternating projection, run in this order for exactly these counts.",
         [](Value v, Config& c) { c.solver.steps = steps(v); }},
        {"solver.seed", "1", "a whole number from 0 to 2e9", "Seeds all that is random, k-means included.",
         [](Value v, Config& c) { c.solver.seed = whole(v, 0, most_int); }},
        {"solver.subpixel", R"("auto")", R"(true, false or "auto")",
         "Shifts the probe by fractions of a pixel, at about twice the cost. Auto does so where the positions' "
         "differences are more than 1e-3 from whole pixels.",
         [](Value v, Config& c) { c.solver.subpixel = unless_auto(v, flag); }},

        {"partition.subsets", R"("auto")", R"(a whole number from 1 to 1e5, or "auto")",
         "Auto is the fewest that fit and leave no rank idle.",
         [](Value v, Config& c) { c.partition.subsets = unless_auto(v, whole, 1, 100'000); }},
        {"partition.overlap", "1.5", "a number from 0 to 100",
         "How deep a subset reaches into its neighbours on average, in scan steps.",
         [](Value v, Config& c) { c.partition.overlap = number(v, 0, 100); }},
        {"partition.memory_divisor", "2.5", "a number from 1 to 1e6",
         "A subset's frames, at 8 bytes x pixels x modes each, hold at most a rank's memory over this.",
         [](Value v, Config& c) { c.partition.memory_divisor = number(v, 1, 1e6); }},

        {"device.backend", R"("auto")", R"("auto", "cpu", "cuda" or "opencl", or a list with one per rank)",
         "Auto takes CUDA, else OpenCL on a GPU, else the CPU.",
         [](Value v, Config& c) {
             c.device.backend = one_or_more(v, [](Value one) { return choice(one, {"auto", "cpu", "cuda", "hip", "opencl"}); });
         }},
        {"device.ids", R"("all")", R"("all", a count, or a list of device numbers)",
         "The visible GPUs to use. A node's ranks take them in turn.",
         [](Value v, Config& c) { c.device.ids = device_ids(v); }},
        {"device.memory_limit", R"("auto")", R"(bytes, text such as "16GiB" or "auto", or a list with one per rank)",
         "A rank's memory. Auto queries the device.",
         [](Value v, Config& c) { c.device.memory_limit = one_or_more(v, [](Value one) { return unless_auto(one, bytes); }); }},
        {"device.threads", R"("auto")", R"(a whole number from 1 to 1024, or "auto")",
         "A rank's CPU threads. Auto is its share of the cores that it may run on.",
         [](Value v, Config& c) { c.device.threads = unless_auto(v, whole, 1, 1024); }},

        {"output.file", nullptr, "a path", "The result. NAME.png is written beside it. Required to reconstruct.",
         [](Value v, Config& c) { c.output.file = text(v); }},
        {"output.overwrite", "false", "true or false", "With false, an existing result is refused before the solve.",
         [](Value v, Config& c) { c.output.overwrite = flag(v); }},
    };
    return keys;
}
// clang-format on

std::string reference_table() {
    std::string table = "| Key | Default | Values | Meaning |\n|---|---|---|---|\n";
    for (const Key& key : schema())
        table += cat("| `", key.name, "` | ", key.fallback != nullptr ? cat('`', key.fallback, '`') : "", " | ",
                     key.expects, " | ", key.help, " |\n");
    return table;
}

std::string reference_text() {
    std::string help = "Keys, for the job file and for --set:\n";
    for (const Key& key : schema())
        help += cat("  ", key.name, ": ", key.expects, key.fallback != nullptr ? cat("; default ", key.fallback) : "",
                    "\n      ", key.help, '\n');
    return help;
}

}  // namespace ptycho
