#pragma once

#include <functional>
#include <optional>
#include <span>

#include "checkpoint/folder.hpp"
#include "config/config.hpp"
#include "devices/rank_devices.hpp"
#include "parallel/communicator.hpp"
#include "scan/scan.hpp"

namespace ptycho {

/// Rank 0 reads the settings, and all ranks get them. Collective.
Config share_config(const Communicator& world, const ConfigSources& sources);

ForwardModel model_of(const Config& config, const ScanGeometry& geometry);

/// What each rank holds once a job is set up. In the solver, frames are numbered by their place in scan.kept.
struct Job {
    Communicator world;
    Config config;
    Devices devices;
    Scan scan;  ///< without a reader on the ranks that rank 0 reads for
    checkpoint::Folder checkpoint{};
    bool room_for_states = false;  ///< without it they are saved only at a stop, lest they take the result's room

    [[nodiscard]] ForwardModel model() const { return model_of(config, scan.geometry); }
    /// The frames' numbers in the input.
    [[nodiscard]] FrameList stored_numbers(std::span<const std::uint32_t> frames) const;
    /// Counts as FrameReader gives them. A frame with none is an InputError or, if it is to be ignored, all invalid.
    [[nodiscard]] std::vector<float> read(std::span<const std::uint32_t> frames, std::optional<int> threads = {}) const;
};

/// The workload that open_job would choose the devices by, without reading a frame. None if there is no scan, or
/// every back end is named. Collective.
std::optional<Workload> find_workload(const Communicator& world, const Config& config);

/// Opens the scan, and then the devices that suit it. Collective.
Job open_job(const Communicator& world, const Config& config);

}  // namespace ptycho
