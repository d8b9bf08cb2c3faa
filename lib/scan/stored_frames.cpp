#include "scan/stored_frames.hpp"

#include <algorithm>

namespace ptycho {
namespace {

h5::Dataset only_stack(const ScanFile& scan) {
    const Paths stacks = scan.datasets_that(
        [](const h5::Extent& shape) { return shape.size() >= 3 && std::min(shape.end()[-2], shape.back()) >= 4; });
    if (stacks.size() == 1 && scan.format.frames.empty()) return *scan.file.find(stacks.front());
    throw InputError(scan.file.name(),
                     scan.format.frames.empty() ? ": it is not clear where the frames are"
                                                : cat(": ", scan.format.frames.front(), " is missing"),
                     "; set input.frames to their dataset (its stacks of images: ", some_of(stacks), ")");
}

void add_dataset(const h5::Dataset& dataset, const ScanFile& scan, const Config::Input& input, StoredFrames& frames) {
    if (dataset.attribute_text("axes").value_or("").find("module_identifier") != std::string::npos)
        throw InputError(dataset.where(), " holds separate detector modules; assemble them into whole frames first");
    frames.stack.append(dataset);
    const h5::Extent& shape = dataset.shape();
    const std::size_t channels = shape.size() == 4 && scan.format.has_channels ? shape[1] : 1;
    if (input.channel ? *input.channel >= channels : channels > 1)
        throw InputError(dataset.where(), " has ", channels, channels == 1 ? " channel" : " channels",
                         "; set input.channel to a number from 0 to ", channels - 1);
    frames.stack.thin(input.channel.value_or(0), channels);
    if (shape.size() == 4 && !scan.format.has_channels) frames.raster = {shape[0], shape[1]};
}

/// A series that was stopped early lists files that were never written. A hole before its end would instead give
/// every later frame the wrong position.
void add_series(const ScanFile& scan, StoredFrames& frames, Notes& notes) {
    Paths series = scan.format.series;
    std::optional<std::filesystem::path> absent;
    while (series.size() > 1 && scan.file.missing_file(series.back())) {
        absent = scan.file.missing_file(series.back());
        series.pop_back();
    }
    std::optional<double> next_number;
    for (const std::string& path : series) {
        const auto dataset = scan.file.find(path);
        if (!dataset) throw InputError(scan.file.name(), ": ", path, " leads to no dataset; copy the series again");
        const auto first_number = dataset->attribute_number("image_nr_low");
        if (next_number && first_number && *first_number != *next_number)
            notes.warn(dataset->where(), " says that it starts at image ", *first_number,
                       ", but the files before it lead to ", *next_number,
                       "; if frames are lost, the later ones get the wrong positions");
        const std::size_t before = frames.stack.size();
        frames.stack.append(*dataset);
        next_number = first_number ? std::optional(*first_number + static_cast<double>(frames.stack.size() - before))
                                   : std::nullopt;
    }
    if (absent)
        notes.warn("the series ends after ", frames.stack.size(), " frames, because ", absent->string(), " is missing");
}

}  // namespace

StoredFrames find_frames(const ScanFile& scan, const Config::Input& input, Notes& notes) {
    StoredFrames frames;
    std::string source;
    auto dataset =
        input.frames.empty() ? scan.file.find_first(scan.format.frames) : scan.named(input.frames, "input.frames");
    if (!dataset && !scan.format.series.empty()) {
        add_series(scan, frames, notes);
        source = cat(scan.format.series.front(), " and the rest of its series");
    } else {
        if (!dataset) dataset = only_stack(scan);
        add_dataset(*dataset, scan, input, frames);
        source = dataset->path();
    }
    if (frames.stack.size() == 0) throw InputError(scan.file.name(), ": ", source, " has no frames; name another scan");
    notes.fact("stored frames", cat(frames.stack.size(), " of ", frames.stack.shape()), source);
    return frames;
}

FrameList kept_frames(std::size_t stored, const Config::Input& input, Notes& notes) {
    std::vector<bool> excluded(stored);
    for (const std::size_t frame : input.exclude) {
        if (frame >= stored)
            throw InputError("input.exclude names frame ", frame, ", but ", input.file.string(), " has frames 0 to ",
                             stored - 1, "; count from 0");
        excluded[frame] = true;
    }
    FrameList kept;
    const FrameRange& range = input.range;
    for (std::size_t frame = range.start; frame < std::min(range.stop.value_or(stored), stored); frame += range.step)
        if (!excluded[frame]) kept.push_back(static_cast<std::uint32_t>(frame));
    if (kept.empty())
        throw InputError("input.range and input.exclude leave none of the ", stored, " frames of ", input.file.string(),
                         "; widen them");
    if (kept.size() < stored) notes.fact("frames kept", cat(kept.size()), "input.range and input.exclude");
    return kept;
}

}  // namespace ptycho
