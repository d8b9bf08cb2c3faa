#include "job/job.hpp"

#include <algorithm>

#include "devices/cost_model.hpp"
#include "log/log.hpp"
#include "partition/coupled_plan.hpp"

namespace ptycho {

Config share_config(const Communicator& world, const ConfigSources& sources) {
    Config config;
    std::string text;
    world.on_root([&] {
        config = load_config(sources);
        require_whole_aperture(config);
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
    return {geometry.frame,
            initial_modes(config),
            geometry.subpixel,
            config.solver.refine_positions.value_or(false) ? config.solver.max_correction_px.value_or(usual_margin) : 0,
            config.probe.vary.value_or(0),
            config.solver.fit_flux.value_or(false),
            config.solver.fit_background.value_or(false)};
}

std::optional<Workload> find_workload(const Communicator& world, const Config& config) {
    if (config.input.file.empty() || std::ranges::count(config.device.backend, "auto") == 0) return std::nullopt;
    Workload work;
    world.on_root([&] {
        const Scan scan = open_scan(config, {.may_read_frames = false});
        work = workload_of(config, scan.kept.size(), model_of(config, scan.geometry));
    });
    world.broadcast(work);
    return work;
}

Job open_job(const Communicator& world, const Config& config, const Config::Device& wanted) {
    Job job{world, config};
    Choices& choices = job.choices;
    const int threads = rank_threads(world, wanted);
    world.on_root([&] {
        job.scan = open_scan(config, {.threads = threads});
        const Notes& notes = job.scan.notes;
        for (const std::string& warning : notes.warnings) log::warning(warning);
        if (!notes.obstacles.empty()) throw Error(ExitStatus::bad_input, notes.obstacles);
        const Point pixel_m = job.scan.geometry.pixel_m;
        choices.model = model_of(config, job.scan.geometry);
        choices.schedule = main_schedule(config, pixel_m);
        choices.joint_schedule = joint_schedule(config, pixel_m);
        choices.joint_rounds = joint_rounds(config);
    });
    world.broadcast(choices);
    world.broadcast(job.scan.geometry);
    world.broadcast(job.scan.stored_frames);
    world.broadcast(job.scan.kept);
    world.broadcast(job.scan.positions_px);
    job.devices = open_devices(world, wanted, workload_of(config, job.scan.kept.size(), job.model()));
    world.together([&] {
        if (!world.is_root() && !config.input.read_on_root)
            job.scan.reader = open_reader(config, job.scan.geometry.beam_px);
    });
    job.frames = {job.scan, config.input.ignore_blank_frames, threads};
    // Rank 0 may read blocks for any other, so the smallest memory decides.
    std::size_t memory_bytes = SIZE_MAX;
    for (const RankDevice& rank : job.devices.ranks)
        if (rank.backend == "cpu") memory_bytes = std::min(memory_bytes, rank.budget.memory_bytes);
    job.frames.fit_within(memory_bytes);
    return job;
}

void choose_plan(Job& job) {
    job.world.on_root([&] {
        job.choices.plan = (job.config.partition.coupled ? make_coupled_plan : make_plan)(
            job.model(), job.scan.positions_px, capacities(job.devices.ranks), plan_settings(job.config));
    });
    job.world.broadcast(job.choices.plan);
}

}  // namespace ptycho
