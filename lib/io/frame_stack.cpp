#include "io/frame_stack.hpp"

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "io/file.hpp"
#include "io/frame_dataset.hpp"

namespace ptycho::h5 {
namespace {

Shape frame_shape(const Dataset& dataset) {
    const Extent& shape = dataset.shape();
    if (!dataset.is_numeric() || shape.size() < 2 || shape.end()[-2] == 0 || shape.back() == 0)
        throw InputError(dataset.where(), " is not a stack of real-valued frames, but has the shape ",
                         dataset.shape_text(), "; name the right dataset");
    if (std::max(shape.end()[-2], shape.back()) > most_frame_side ||
        dataset.size() / shape.end()[-2] / shape.back() > most_frames)
        throw InputError(dataset.where(), " has the shape ", dataset.shape_text(), ", beyond the limits of ",
                         most_frames, " frames and ", most_frame_side,
                         " pixels a side; check that it is the right dataset");
    return {static_cast<int>(shape.end()[-2]), static_cast<int>(shape.back())};
}

bool takes_whole_frames(const Selection& selection, const Extent& shape, Shape frame) {
    const Extent sides{1UL * frame.rows, 1UL * frame.columns};
    return shape.size() >= 2 && Extent(shape.end() - 2, shape.end()) == sides &&
           Extent{selection.end()[-2].size(), selection.back().size()} == sides;
}

/// The numbers of the selected frames, in the order in which HDF5 pairs them with another selection's.
std::vector<std::size_t> selected_frames(const Selection& selection, const Extent& shape) {
    std::vector<std::size_t> frames{0};
    for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) {
        std::vector<std::size_t> longer;
        for (const std::size_t frame : frames)
            for (const std::size_t index : selection[axis]) longer.push_back(frame * shape[axis] + index);
        frames = std::move(longer);
    }
    return frames;
}

}  // namespace

FrameStack::FrameStack() = default;
FrameStack::FrameStack(FrameStack&& other) noexcept = default;
FrameStack& FrameStack::operator=(FrameStack&& other) noexcept = default;
FrameStack::~FrameStack() = default;

std::size_t FrameStack::add_source(const Dataset& dataset, std::string absence) {
    sources_.push_back({dataset.file(), dataset.path(), std::move(absence), FileStamp::of(dataset.file())});
    return sources_.size() - 1;
}

std::vector<FrameStack::Frame> FrameStack::frames_of(const Dataset& dataset, int depth) {
    const std::size_t count = dataset.size() / frame_shape(dataset).size();
    std::vector<Frame> frames(count, {add_source(dataset, "has no source in the virtual dataset"), 0});
    bool followed = is_virtual(dataset) && depth < most_virtual_depth;
    std::map<std::string, std::vector<Frame>> known;  // many mappings may share a source
    const auto follow = [&](const Mapping& mapping) {
        followed = followed && takes_whole_frames(mapping.to, dataset.shape(), shape_) &&
                   (!mapping.source || takes_whole_frames(mapping.from, mapping.source->shape(), shape_));
        if (!followed) return;
        const auto to = selected_frames(mapping.to, dataset.shape());
        std::vector<std::size_t> from;
        if (mapping.source) {
            auto& inner = known[mapping.source->where()];
            if (inner.empty()) inner = frames_of(*mapping.source, depth + 1);
            from = selected_frames(mapping.from, mapping.source->shape());
            for (std::size_t i = 0; i < std::min(to.size(), from.size()); ++i) frames[to[i]] = inner[from[i]];
        }
        if (from.size() >= to.size()) return;
        const std::size_t absent =
            add_source(dataset, mapping.source ? "lies past the end of " + mapping.file.string() : mapping.absence);
        for (std::size_t i = from.size(); i < to.size(); ++i) frames[to[i]] = {absent, 0};
    };
    if (followed) for_each_mapping(dataset, follow);
    if (followed) return frames;
    // What is left to HDF5 is checked when it is opened.
    const std::size_t source = add_source(dataset);
    for (std::size_t i = 0; i < count; ++i) frames[i] = {source, i};
    return frames;
}

void FrameStack::append(const Dataset& dataset) {
    const Shape shape = frame_shape(dataset);
    if (!sources_.empty() && shape != shape_)
        throw InputError(dataset.where(), " has frames of ", shape, ", but those before it are ", shape_,
                         "; check that the files belong to one scan");
    shape_ = shape;
    const auto frames = frames_of(dataset, 0);
    if (size() + frames.size() > most_frames)
        throw InputError(dataset.where(), " takes the scan beyond the limit of ", most_frames,
                         " frames; split the scan");
    frames_.insert(frames_.end(), frames.begin(), frames.end());
}

void FrameStack::thin(std::size_t first, std::size_t step) {
    std::size_t kept = 0;
    for (std::size_t i = first; i < frames_.size(); i += step) frames_[kept++] = frames_[i];
    frames_.resize(kept);
}

std::string FrameStack::where(std::uint32_t frame) const {
    const Source& source = sources_[frames_.at(frame).source];
    return source.file.string() + ": " + source.path;
}

void FrameStack::require_sources(std::span<const std::uint32_t> frames) const {
    for (const auto frame : frames)
        if (const Source& source = sources_[frames_.at(frame).source]; !source.absence.empty())
            throw InputError(where(frame), ": frame ", frame, ' ', source.absence,
                             "; restore the data, or leave its frames out with input.range or input.exclude");
}

FrameDataset& FrameStack::open(std::size_t source) {
    if (open_ && open_source_ == source) return *open_;
    open_.reset();
    auto dataset = File(sources_[source].file).find(sources_[source].path);
    if (!dataset || frame_shape(*dataset) != shape_)
        throw InputError(sources_[source].file.string(), " has changed since the run began; run again");
    open_ = std::make_unique<FrameDataset>(std::move(*dataset));
    open_source_ = source;
    return *open_;
}

void FrameStack::read(std::span<const std::uint32_t> frames, Region region, const PixelRules& rules,
                      std::span<float> pixels, int threads) {
    require_sources(frames);
    std::map<std::size_t, std::vector<FrameRequest>> by_source;
    for (std::size_t i = 0; i < frames.size(); ++i) {
        const Frame& frame = frames_[frames[i]];
        by_source[frame.source].push_back({frame.index, frames[i], &pixels[i * region.shape.size()]});
    }
    for (const auto& [source, requests] : by_source) {
        // A file that has changed explains any failure to read it, and spoils any success.
        const std::optional<FileStamp>& stamp = sources_[source].stamp;
        try {
            open(source).read(requests, region, rules, threads);
        } catch (const InputError&) {
            if (stamp) stamp->require_intact();
            throw;
        }
        if (stamp) stamp->require_intact();
    }
}

void FrameStack::read_plainly(std::span<const std::uint32_t> frames, Region region) {
    require_sources(frames);
    std::vector<std::uint8_t> bytes;
    for (const auto frame : frames) open(frames_[frame].source).read_plainly(frames_[frame].index, region, bytes);
}

}  // namespace ptycho::h5
