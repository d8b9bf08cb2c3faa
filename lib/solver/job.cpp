#include "solver/job.hpp"

namespace ptycho {

Config share_config(const Communicator& world, const ConfigSources& sources) {
    Config config;
    std::string text;
    world.on_root([&] {
        config = load_config(sources);
        text = to_json(config);
    });
    world.broadcast(text);
    // JSON cannot carry a file name that is not UTF-8, so those that matter to other ranks travel as they are.
    std::string input = config.input.file.string();
    world.broadcast(input);
    world.together([&] {
        if (!world.is_root()) config = parse_config(text, {});
    });
    config.input.file = input;
    return config;
}

FrameList Job::stored_numbers(std::span<const std::uint32_t> frames) const {
    FrameList numbers;
    numbers.reserve(frames.size());
    for (const auto frame : frames) numbers.push_back(scan.kept[frame]);
    return numbers;
}

std::vector<float> Job::read(std::span<const std::uint32_t> frames) const {
    std::vector<float> counts(frames.size() * scan.geometry.frame.size());
    scan.reader->read(stored_numbers(frames), counts, devices.allowance.threads);
    return counts;
}

Job open_job(const Communicator& world, const Config& config) {
    Job job{world, config, open_devices(world, config), {}};
    world.together([&] {
        if (config.input.file.empty())
            throw InputError("input.file is not set; name the scan in the job file, or with --input");
        if (world.is_root() || !config.input.read_on_root) job.scan = open_scan(config);
    });
    world.broadcast(job.scan.geometry);
    world.broadcast(job.scan.stored_frames);
    world.broadcast(job.scan.kept);
    world.broadcast(job.scan.positions_px);
    return job;
}

}  // namespace ptycho
