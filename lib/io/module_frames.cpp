#include "io/module_frames.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/text.hpp"

namespace ptycho::h5 {
namespace {

Selection frame_axes(const Selection& selection) { return {selection.end() - 2, selection.end()}; }

bool keeps_shape(const Mapping& mapping) {
    const auto& [to, from] = std::tie(mapping.to, mapping.from);
    return from.size() >= 2 && to.back().size() == from.back().size() && to.end()[-2].size() == from.end()[-2].size();
}

/// Which of these ascending indices lie from `begin` up to `end`.
std::pair<std::size_t, std::size_t> between(const std::vector<std::size_t>& indices, std::size_t begin,
                                            std::size_t end) {
    return {std::ranges::lower_bound(indices, begin) - indices.begin(),
            std::ranges::lower_bound(indices, end) - indices.begin()};
}

}  // namespace

std::unique_ptr<ModuleFrames> ModuleFrames::of(const Dataset& dataset, int depth) {
    auto made = std::make_unique<ModuleFrames>();
    const Extent& shape = dataset.shape();
    made->parts_.resize(dataset.size() / shape.back() / shape.end()[-2]);
    made->absence_of_.resize(made->parts_.size());
    std::map<std::string, std::size_t> known;  // many mappings may share a source
    for_each_mapping(dataset, [&](const Mapping& mapping) {
        if (mapping.source && !keeps_shape(mapping)) made.reset();
        if (!made) return;
        if (!mapping.source) return made->add(mapping, shape, 0);
        const auto [entry, fresh] = known.emplace(mapping.source->where(), made->stacks_.size());
        if (fresh) made->stacks_.emplace_back().append(*mapping.source, depth + 1);
        made->add(mapping, shape, entry->second);
    });
    if (!made) return made;
    made->absences_.emplace_back("has no source in the virtual dataset");
    for (std::size_t j = 0; j < made->parts_.size(); ++j)
        if (made->parts_[j].empty() && made->absence_of_[j] == 0) made->absence_of_[j] = made->absences_.size() - 1;
    return made;
}

void ModuleFrames::add(const Mapping& mapping, const Extent& shape, std::size_t stack) {
    const auto to = selected_frames(mapping.to, shape);
    const auto from = mapping.source ? selected_frames(mapping.from, mapping.source->shape()) : Extent{};
    if (mapping.source) {
        Module module{stack, frame_axes(mapping.to), frame_axes(mapping.from)};
        if (modules_.empty() || modules_.back().stack != stack || modules_.back().to != module.to ||
            modules_.back().from != module.from)
            modules_.push_back(std::move(module));
    }
    absences_.push_back(mapping.source ? "lies past the end of " + mapping.file.string() : mapping.absence);
    for (std::size_t i = 0; i < to.size(); ++i) {
        if (i < from.size())
            parts_[to[i]].push_back({modules_.size() - 1, static_cast<std::uint32_t>(from[i])});
        else
            absence_of_[to[i]] = absences_.size() - 1;
    }
}

void ModuleFrames::read_module(const Module& module, const Wanted& wanted, Region region, const PixelRules& rules,
                               int threads) {
    const auto [top, bottom] = between(module.to[0], region.row, region.end_row());
    const auto [left, right] = between(module.to[1], region.column, region.end_column());
    if (top == bottom || left == right) return;
    const auto& rows = module.from[0];
    const auto& columns = module.from[1];
    const Region box{
        static_cast<int>(rows[top]),
        static_cast<int>(columns[left]),
        {static_cast<int>(rows[bottom - 1] - rows[top] + 1), static_cast<int>(columns[right - 1] - columns[left] + 1)}};
    std::vector<float> values(wanted.frames.size() * box.shape.size());
    stacks_[module.stack].read(wanted.frames, box, rules, values, threads);
    stacks_[module.stack].close();
    for (std::size_t j = 0; j < wanted.frames.size(); ++j) {
        for (std::size_t r = top; r < bottom; ++r) {
            const float* from = &values[j * box.shape.size() + (rows[r] - box.row) * box.shape.columns];
            float* to = wanted.pixels[j] + (module.to[0][r] - region.row) * region.shape.columns;
            for (std::size_t c = left; c < right; ++c)
                to[module.to[1][c] - region.column] = from[columns[c] - box.column];
        }
    }
}

void ModuleFrames::read(std::span<const FrameRequest> requests, Region region, const PixelRules& rules, int threads) {
    std::map<std::size_t, Wanted> by_module;
    for (const FrameRequest& request : requests) {
        std::fill_n(request.pixels, region.shape.size(), std::numeric_limits<float>::quiet_NaN());
        for (const Part& part : parts_[request.index]) {
            by_module[part.module].frames.push_back(part.frame);
            by_module[part.module].pixels.push_back(request.pixels);
        }
    }
    for (const auto& [module, wanted] : by_module) read_module(modules_[module], wanted, region, rules, threads);
}

}  // namespace ptycho::h5
