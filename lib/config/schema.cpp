#include "config/schema.hpp"

#include <algorithm>

#include "config/values.hpp"
#include "core/text.hpp"

namespace ptycho {
namespace {

using namespace values;  // NOLINT(google-build-using-namespace)
using Value = const Json&;

constexpr int most_int = 2'000'000'000;

void device_ids(Value value, Config::Device& device) {
    device.ids = value.is_array() ? one_or_more(value, whole, 0, 1023) : std::vector<int>{};
    device.count.reset();
    if (!value.is_array() && !is_word(value, "all")) device.count = whole(value, 1, 1024);
}

std::vector<std::optional<double>> device_speeds(Value value) {
    auto speeds = one_or_more(value, [](Value one) { return unless_auto(one, number, 1e-6, 1e15); });
    const auto unstated = std::ranges::count(speeds, std::optional<double>{});
    need(unstated == 0 || unstated == std::ssize(speeds));
    return speeds;
}

std::optional<bool> fft_path(Value value) {
    if (is_word(value, "auto")) return std::nullopt;
    return choice(value, {"fused", "library"}) == "fused";
}

constexpr const char* column_text = "a column's name, its number from 0, or a dataset";

Column column(Value value) {
    if (value.is_number()) return {whole(value, 0, most_int), {}};
    return {std::nullopt, text(value)};
}

FrameRange frame_range(Value value) {
    need(value.is_array() && (value.size() == 2 || value.size() == 3));
    const auto part = [&](std::size_t i, int least) -> std::optional<std::size_t> {
        if (i >= value.size() || value[i].is_null()) return std::nullopt;
        return whole(value[i], least, most_int);
    };
    const FrameRange range{part(0, 0).value_or(0), part(1, 1), part(2, 1).value_or(1)};
    need(!range.stop || range.start < *range.stop);
    return range;
}

Point scale_factors(Value value) {
    const auto [x, y] = pair(value, -1e12, 1e12);
    need(x != 0 && y != 0);
    return {y, x};
}

Interval amplitude_bounds(Value value) {
    const auto [least, most] = pair(value, 0, 1e6);
    need(value.is_array() && most > 0 && least <= most);
    return {least, most};
}

Shape crop(Value value) {
    const Point sides = pair(value, 4, 16384);
    return {whole(sides.row, 4, 16384), whole(sides.column, 4, 16384)};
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

        {"input.frames", nullptr, "a dataset", "The frames, if they are not in the usual place or the only stack.",
         [](Value v, Config& c) { c.input.frames = text(v); }},
        {"input.channel", nullptr, "a whole number from 0 to 99", "Which of an Eiger's several channels to read.",
         [](Value v, Config& c) { c.input.channel = whole(v, 0, 99); }},
        {"input.range", nullptr, "[start, stop] or [start, stop, step], with start below stop, which may be null",
         "The frames to keep, counted from 0 and not including stop.",
         [](Value v, Config& c) { c.input.range = frame_range(v); }},
        {"input.exclude", "[]", "a list of frame numbers", "Frames to drop, counted from 0 in the file.",
         [](Value v, Config& c) { c.input.exclude = v == Json::array() ? std::vector<int>{} : one_or_more(v, whole, 0, most_int); }},
        {"input.half", nullptr, R"("even" or "odd")",
         "Keeps every other one of the remaining frames, for a Fourier ring correlation.",
         [](Value v, Config& c) { c.input.half = choice(v, {"even", "odd"}) == "even" ? Half::even : Half::odd; }},
        {"input.blank_frames", R"("refuse")", R"("refuse" or "ignore")",
         "Whether a frame with no counts ends the run, or is taken as not measured.",
         [](Value v, Config& c) { c.input.ignore_blank_frames = choice(v, {"refuse", "ignore"}) == "ignore"; }},

        {"input.positions.file", nullptr, "a path", "A text table or HDF5 file, if the positions are not in the scan.",
         [](Value v, Config& c) { c.input.positions.file = text(v); }},
        {"input.positions.dataset", nullptr, "a dataset", "One dataset with x and y as its columns.",
         [](Value v, Config& c) { c.input.positions.dataset = text(v); }},
        {"input.positions.x", nullptr, column_text, "The sample's x, if its name does not show it.",
         [](Value v, Config& c) { c.input.positions.x = column(v); }},
        {"input.positions.y", nullptr, column_text, "The sample's y, likewise.",
         [](Value v, Config& c) { c.input.positions.y = column(v); }},
        {"input.positions.trigger", nullptr, column_text,
         "Frame numbers, where a fly scan has many rows per frame. Those rows are averaged.",
         [](Value v, Config& c) { c.input.positions.trigger = column(v); }},
        {"input.positions.first_trigger", nullptr, "a whole number from 0 to 2e9",
         "The trigger number of frame 0. Required unless there are as many numbers as frames.",
         [](Value v, Config& c) { c.input.positions.first_trigger = whole(v, 0, most_int); }},
        {"input.positions.unit", nullptr, R"("m", "mm", "um" or "nm")", "Required where the file states none.",
         [](Value v, Config& c) { c.input.positions.unit = choice(v, {"m", "mm", "um", "\u00B5m", "\u03BCm", "nm"}); }},
        {"input.positions.decimal", R"("auto")", R"("point", "comma" or "auto")",
         "A text table's decimal mark. If it is stated, the other may group thousands.",
         [](Value v, Config& c) { c.input.positions.decimal = choice(v, {"auto", "point", "comma"}); }},
        {"input.positions.swap", "false", "true or false", "Exchanges x and y, before the next two keys apply.",
         [](Value v, Config& c) { c.input.positions.swap = flag(v); }},
        {"input.positions.scale", "[1, 1]", "[for x, for y] or one number, not 0", "Factors; -1 reverses an axis.",
         [](Value v, Config& c) { c.input.positions.scale = scale_factors(v); }},
        {"input.positions.rotation_deg", "0", "a number from -360 to 360", "Turns the positions from +x towards +y.",
         [](Value v, Config& c) { c.input.positions.rotation_deg = number(v, -360, 360); }},

        {"input.mask", nullptr, "false, or a section with the keys below", "With false, the scan's own mask is ignored.",
         [](Value v, Config& c) { c.input.mask.enabled = flag(v); }},
        {"input.mask.file", nullptr, "a path", "A file with a mask, in place of the scan's own.",
         [](Value v, Config& c) { c.input.mask.file = text(v); }},
        {"input.mask.dataset", nullptr, "a name", "Its dataset, if that is not the usual or the only one.",
         [](Value v, Config& c) { c.input.mask.dataset = text(v); }},
        {"input.mask.invert", nullptr, "true or false", "True for a mask in which 0 marks the bad pixels.",
         [](Value v, Config& c) { c.input.invert_mask = flag(v); }},
        {"input.dark", nullptr, "false, or a section with the keys below", "With false, the scan's own dark frame is ignored.",
         [](Value v, Config& c) { c.input.dark.enabled = flag(v); }},
        {"input.dark.file", nullptr, "a path", "A file with a dark frame, in place of the scan's own.",
         [](Value v, Config& c) { c.input.dark.file = text(v); }},
        {"input.dark.dataset", nullptr, "a name", "Its dataset, if that is not the usual or the only one.",
         [](Value v, Config& c) { c.input.dark.dataset = text(v); }},
        {"input.flat", nullptr, "false, or a section with the keys below", "With false, the scan's own flat field is ignored.",
         [](Value v, Config& c) { c.input.flat.enabled = flag(v); }},
        {"input.flat.file", nullptr, "a path", "A file with a flat field, in place of the scan's own.",
         [](Value v, Config& c) { c.input.flat.file = text(v); }},
        {"input.flat.dataset", nullptr, "a name", "Its dataset, if that is not the usual or the only one.",
         [](Value v, Config& c) { c.input.flat.dataset = text(v); }},
        {"input.flat.divide", nullptr, "true or false",
         "True if counts are to be divided by the flat field, and not multiplied. The default follows the format.",
         [](Value v, Config& c) { c.input.divide_by_flat = flag(v); }},
        {"input.monitor", nullptr, "false, or a section with the keys below", "With false, the scan's own flux monitor is ignored.",
         [](Value v, Config& c) { c.input.monitor.enabled = flag(v); }},
        {"input.monitor.file", nullptr, "a path", "A file with a flux monitor, in place of the scan's own.",
         [](Value v, Config& c) { c.input.monitor.file = text(v); }},
        {"input.monitor.dataset", nullptr, "a name", "Its dataset or text column, if that is not the usual or the only one.",
         [](Value v, Config& c) { c.input.monitor.dataset = text(v); }},
        {"input.sentinels", "true", "true or false", "With false, values such as 65535 and -1 are counts, not markers.",
         [](Value v, Config& c) { c.input.sentinels = flag(v); }},
        {"input.saturation", nullptr, "a number from 1 to 1e38", "Higher counts are invalid; in place of the file's limit.",
         [](Value v, Config& c) { c.input.saturation = number(v, 1, 1e38); }},

        {"input.crop", nullptr, "n or [rows, columns], from 4 to 16384", "The stored pixels to keep, around the beam.",
         [](Value v, Config& c) { c.input.crop = crop(v); }},
        {"input.center_px", nullptr, "[row, column], from 0 to 16384",
         "The beam in the stored frame, for the crop. Otherwise the file's, or else the centre of mass.",
         [](Value v, Config& c) { need(v.is_array()); c.input.center_px = pair(v, 0, 16384); }},
        {"input.transpose", "false", "true or false", "Transposes the cropped frames, before the flips.",
         [](Value v, Config& c) { c.input.orientation.transpose = flag(v); }},
        {"input.flip_rows", "false", "true or false", "Reverses the order of the rows, about the beam.",
         [](Value v, Config& c) { c.input.orientation.flip_rows = flag(v); }},
        {"input.flip_columns", "false", "true or false", "Reverses the order of the columns, about the beam.",
         [](Value v, Config& c) { c.input.orientation.flip_columns = flag(v); }},
        {"input.bin", "1", "a whole number from 1 to 64", "Adds up squares of this many pixels a side, after the crop.",
         [](Value v, Config& c) { c.input.bin = whole(v, 1, 64); }},

        {"geometry.energy_ev", nullptr, "a number from 1 to 1e7", "The photon energy, in place of the file's.",
         [](Value v, Config& c) { c.geometry.energy_ev = number(v, 1, 1e7); }},
        {"geometry.distance_m", nullptr, "a number from 1e-4 to 100", "Sample to detector, in place of the file's.",
         [](Value v, Config& c) { c.geometry.distance_m = number(v, 1e-4, 100); }},
        {"geometry.detector_pixel_m", nullptr, "a number from 1e-8 to 0.01, or [height, width]",
         "A stored pixel's size, in place of the file's.",
         [](Value v, Config& c) { c.geometry.detector_pixel_m = pair(v, 1e-8, 0.01); }},

        {"probe.defocus_m", R"("auto")", R"(a number from -10 to 10, or "auto")",
         "Focus to sample, positive when the sample is downstream. Auto finds it by short trials.",
         [](Value v, Config& c) { c.probe.defocus_m = unless_auto(v, number, -10, 10); }},
        {"probe.file", nullptr, "a path", "An earlier result, whose probe is the start.",
         [](Value v, Config& c) { c.probe.file = text(v); }},
        {"probe.aperture.size_m", nullptr, "a number from 1e-9 to 0.1, or [height, width]",
         "Starts from the beam behind an aperture of this size, in place of the one that gives the mean frame.",
         [](Value v, Config& c) { c.probe.aperture.size_m = pair(v, 1e-9, 0.1); }},
        {"probe.aperture.shape", nullptr, R"("circle" or "rectangle")", "The aperture's shape; a circle if not given.",
         [](Value v, Config& c) { c.probe.aperture.rectangle = choice(v, {"circle", "rectangle"}) == "rectangle"; }},
        {"probe.aperture.focal_length_m", nullptr, "a number from 1e-5 to 1000",
         "Makes the aperture a lens. Without it, probe.defocus_m is the way from the aperture to the sample.",
         [](Value v, Config& c) { c.probe.aperture.focal_length_m = number(v, 1e-5, 1000); }},
        {"probe.aperture.stop_m", nullptr, "a number from 1e-9 to 0.1", "The diameter of a central stop.",
         [](Value v, Config& c) { c.probe.aperture.stop_m = number(v, 1e-9, 0.1); }},
        {"probe.modes", R"("auto")", R"(a whole number from 1 to 32, or "auto")",
         "Mutually incoherent probe modes. Auto is 1, or as many as probe.file has.",
         [](Value v, Config& c) { c.probe.modes = unless_auto(v, whole, 1, 32); }},
        {"probe.update", "true", "true or false", "With false, the first probe is held fixed, and is saved unchanged.",
         [](Value v, Config& c) { c.probe.update = flag(v); }},
        {"probe.support_m", nullptr, "a number from 1e-9 to 0.1",
         "The diameter of a circle about the window's centre, outside which an updated probe is zero.",
         [](Value v, Config& c) { c.probe.support_m = number(v, 1e-9, 0.1); }},

        {"object.file", nullptr, "a path", "An earlier result, whose object is the start.",
         [](Value v, Config& c) { c.object.file = text(v); }},
        {"object.amplitude", nullptr, "[least, most], from 0 to 1e6, with most above 0 and not below least",
         "Bounds on the object's amplitude. [1, 1] makes a pure phase object.",
         [](Value v, Config& c) { c.object.amplitude = amplitude_bounds(v); }},

        {"solver.steps", R"("auto")",
         R"(a list of {"algorithm": "dm", "raar", "ap" or "ml", "iterations": up to 1e6}, not all 0, or "auto")",
         "Run in this order for exactly these counts. Auto is the Difference Map and a polish, each until it converges.",
         [](Value v, Config& c) { c.solver.steps = unless_auto(v, steps).value_or(std::vector<Step>{}); }},
        {"solver.seed", "1", "a whole number from 0 to 2e9", "Seeds all that is random, k-means included.",
         [](Value v, Config& c) { c.solver.seed = whole(v, 0, most_int); }},
        {"solver.subpixel", R"("auto")", R"(true, false or "auto")",
         "Shifts the probe by fractions of a pixel, at about twice the cost. Auto does so where the positions' "
         "differences are more than 1e-3 from whole pixels.",
         [](Value v, Config& c) { c.solver.subpixel = unless_auto(v, flag); }},
        {"solver.refine_positions", "false", "true or false", "Corrects the positions, with sub-pixel shifts on.",
         [](Value v, Config& c) { c.solver.refine_positions = flag(v); }},
        {"solver.max_correction_px", R"("auto")", R"(a whole number from 1 to 4096, or "auto")",
         "How far refinement may move a position along each axis. Auto is an eighth of the frame.",
         [](Value v, Config& c) { c.solver.max_correction_px = unless_auto(v, whole, 1, 4096); }},

        {"partition.mode", R"("stitch")", R"("stitch" or "coupled")",
         "Whether subsets are solved apart and then joined, or all ranks make one solve together.",
         [](Value v, Config& c) { c.partition.coupled = choice(v, {"stitch", "coupled"}) == "coupled"; }},
        {"partition.subsets", R"("auto")", R"(a whole number from 1 to 1e5, or "auto")",
         "Auto is the fewest that fit and leave no rank idle, unless the scan is too small for that.",
         [](Value v, Config& c) { c.partition.subsets = unless_auto(v, whole, 1, 100'000); }},
        {"partition.overlap", "1.5", "a number from 0 to 100",
         "How deep a subset reaches into its neighbours on average, in scan steps.",
         [](Value v, Config& c) { c.partition.overlap = number(v, 0, 100); }},
        {"partition.memory_divisor", "2.5", "a number from 1 to 1e6",
         "A subset's frames, at 8 bytes x pixels x modes each, hold at most a rank's memory over this.",
         [](Value v, Config& c) { c.partition.memory_divisor = number(v, 1, 1e6); }},
        {"partition.joint_rounds", R"("auto")", R"(a whole number from 0 to 100, or "auto")",
         "How often the subsets are polished from the stitched object with one common probe, and stitched again. "
         "Auto does so with the default steps, and not with stated ones.",
         [](Value v, Config& c) { c.partition.joint_rounds = unless_auto(v, whole, 0, 100); }},

        {"device.backend", R"("auto")", R"("auto", "cpu", "cuda", "hip" or "opencl", or a list with one per rank)",
         "Auto takes CUDA, else HIP, else OpenCL on a GPU; and the CPU if there is none, or the job is too small to gain.",
         [](Value v, Config& c) {
             c.device.backend = one_or_more(v, [](Value one) { return choice(one, {"auto", "cpu", "cuda", "hip", "opencl"}); });
         }},
        {"device.ids", R"("all")", R"("all", a count, or a list of device numbers)",
         "The visible GPUs to use. A node's ranks spread over all, or over that many, least loaded first; they take a list in turn.",
         [](Value v, Config& c) { device_ids(v, c.device); }},
        {"device.memory_limit", R"("auto")", R"(bytes, text such as "16GiB" or "auto", or a list with one per rank)",
         "A rank's memory. Auto queries the device.",
         [](Value v, Config& c) { c.device.memory_limit = one_or_more(v, [](Value one) { return unless_auto(one, bytes); }); }},
        {"device.speed", R"("auto")", R"("auto", or a number from 1e-6 to 1e15, or a list with one number per rank)",
         "The ranks' relative speeds, by which their work is shared. Auto estimates them from the devices' data sheets.",
         [](Value v, Config& c) { c.device.speed = device_speeds(v); }},
        {"device.threads", R"("auto")", R"(a whole number from 1 to 1024, or "auto")",
         "A rank's CPU threads. Auto is its share of the cores that it may run on.",
         [](Value v, Config& c) { c.device.threads = unless_auto(v, whole, 1, 1024); }},
        {"device.fft", R"("auto")", R"("auto", "fused" or "library", or a list with one per rank)",
         "Whether the steps are fused into the program's own FFT passes, or run around the FFT library's. Auto fuses on "
         "the CPU, and on a GPU takes the faster in a short trial.",
         [](Value v, Config& c) { c.device.fuse = one_or_more(v, fft_path); }},

        {"output.file", nullptr, "a path", "The result. NAME.png is written beside it. Required to reconstruct.",
         [](Value v, Config& c) { c.output.file = text(v); }},
        {"output.overwrite", "false", "true or false", "With false, an existing result is refused before the solve.",
         [](Value v, Config& c) { c.output.overwrite = flag(v); }},
        {"output.picture_every_s", "60", "a number from 1e-3 to 1e9", "How often NAME.png shows the work in progress.",
         [](Value v, Config& c) { c.output.picture_every_s = number(v, 1e-3, 1e9); }},

        {"checkpoint.enabled", "true", "true or false",
         "With false, no checkpoint is written or read, and signals do not stop the job in good order.",
         [](Value v, Config& c) { c.checkpoint.enabled = flag(v); }},
        {"checkpoint.every_s", "600", "a number from 0 to 1e9",
         "How often work in progress is saved, unless that would cost over a tenth of the time that it protects.",
         [](Value v, Config& c) { c.checkpoint.every_s = number(v, 0, 1e9); }},
        {"checkpoint.folder", nullptr, "a path", "Where checkpoints go, if not beside the result. Jobs may share it.",
         [](Value v, Config& c) { c.checkpoint.folder = text(v); }},
        {"checkpoint.margin_s", "120", "a number from 0 to 1e9",
         "How long before SLURM_JOB_END_TIME the job saves and stops; at most half the time that it had at its start.",
         [](Value v, Config& c) { c.checkpoint.margin_s = number(v, 0, 1e9); }},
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
