#include "job/job.hpp"

#include <algorithm>

#include "log/log.hpp"
#include "start/initial_guess.hpp"

namespace ptycho {

Config share_config(const Communicator& world, const ConfigSources& sources) {
    Config config;
    std::string text;
    world.on_root([&] {
        config = load_config(sources);
        settle_start(config);
        text = to_json(config);
    });
    world.broadcast(text);
    world.together([&] {
        if (!world.is_root()) config = parse_config(text, {});
    });
    // JSON cannot carry a file name that is not UTF-8, so those that other ranks open travel as they are.
    Config::Input& input = config.input;
    for (auto* path : {&input.file, &input.mask.file, &input.dark.file, &input.flat.file, &input.monitor.file}) {
        std::string name = path->string();
        world.broadcast(name);
        *path = name;
    }
    return config;
}

ForwardModel model_of(const Config& config, const ScanGeometry& geometry) {
    const int usual_margin = divide_up(std::min(geometry.frame.rows, geometry.frame.columns), 8);
    return {geometry.frame, config.probe.modes.value_or(1), geometry.subpixel,
            config.solver.refine_positions ? config.solver.max_correction_px.value_or(usual_margin) : 0};
}

FrameList Job::stored_numbers(std::span<const std::uint32_t> frames) const { return picked(scan.kept, frames); }

std::vector<float> Job::read(std::span<const std::uint32_t> frames, std::optional<int> threads) const {
    const std::size_t pixels = scan.geometry.frame.size();
    const FrameList numbers = stored_numbers(frames);
    std::vector<float> counts(frames.size() * pixels);
    scan.reader->read(numbers, counts, threads.value_or(devices.budget.threads));
    for (std::size_t j = 0; j < numbers.size(); ++j) {
        const auto frame = std::span(counts).subspan(j * pixels, pixels);
        if (std::ranges::any_of(frame, [](float value) { return value > 0; })) continue;
        if (!config.input.ignore_blank_frames)
            throw InputError(
                scan.reader->stack().where(numbers[j]), ": frame ", numbers[j],
                " has no valid counts; check the mask and the crop, or drop such frames with input.exclude or "
                "input.blank_frames=ignore (ptycho-dm inspect lists them)");
        std::ranges::fill(frame, -1);
    }
    return counts;
}

std::optional<Workload> find_workload(const Communicator& world, const Config& config) {
    if (config.input.file.empty() || std::ranges::count(config.device.backend, "auto") == 0) return std::nullopt;
    Workload work;
    world.on_root([&] {
        const Scan scan = open_scan(config, {.may_read_frames = false});
        work = workload_of(config, scan.kept.size(), scan.geometry.frame);
    });
    world.broadcast(work);
    return work;
}

Job open_job(const Communicator& world, const Config& config) {
    Job job{world, config, {}, {}};
    const int threads = rank_threads(world, config);
    world.on_root([&] {
        job.scan = open_scan(config, {.threads = threads});
        const Notes& notes = job.scan.notes;
        for (const std::string& warning : notes.warnings) log::warning(warning);
        if (!notes.obstacles.empty()) throw Error(ExitStatus::bad_input, notes.obstacles);
    });
    world.broadcast(job.scan.geometry);
    world.broadcast(job.scan.stored_frames);
    world.broadcast(job.scan.kept);
    world.broadcast(job.scan.positions_px);
    job.devices = open_devices(world, config, workload_of(config, job.scan.kept.size(), job.scan.geometry.frame));
    world.together([&] {
        if (!world.is_root() && !config.input.read_on_root)
            job.scan.reader = open_reader(config, job.scan.geometry.beam_px);
    });
    return job;
}

}  // namespace ptycho
