#include "scan/nexus.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ptycho {

NexusGroups::NexusGroups(const h5::File& file, const std::string& top) : file_(file) { search(top, 0); }

void NexusGroups::search(const std::string& group, int depth) {
    constexpr std::size_t most_children = 1000;
    Paths names = file_.children(group);
    names.resize(std::min(names.size(), most_children));
    for (const std::string& name : names) {
        const std::string path = cat(group, '/', name);
        try {
            const std::string kind = join(file_.attribute_texts(path, "NX_class"));
            if (kind == "NXentry" && groups_.contains(kind)) continue;
            groups_[kind].push_back(path);
            const bool holds_others =
                kind == "NXentry" || kind == "NXinstrument" || kind == "NXsample" || name == "instrument_1";
            if (holds_others && depth < 2) search(path, depth + 1);
        } catch (const InputError&) {
            continue;  // a broken link matters only to what reads through it
        }
    }
}

Paths NexusGroups::of(const std::string& kind) const { return groups_.contains(kind) ? groups_.at(kind) : Paths{}; }

std::optional<std::string> NexusGroups::camera(const std::string& frames) const {
    Paths detectors = of("NXdetector");
    const auto named = frames.empty() ? std::nullopt : file_.find(frames);
    const auto data_of = [&](const std::string& detector) {
        return file_.has(detector + "/data") ? file_.find(detector + "/data") : std::nullopt;
    };
    for (const std::string& detector : detectors)
        if (const auto data = data_of(detector); named && data && data->where() == named->where()) return detector;
    // Another detector's geometry would be worse than none.
    std::erase_if(detectors, [&](const std::string& detector) {
        const auto data = data_of(detector);
        return data ? named || data->shape().size() < 3 : !file_.has(detector + "/x_pixel_size");
    });
    return detectors.size() == 1 ? std::optional(detectors.front()) : std::nullopt;
}

std::optional<std::size_t> nexus_axis(const h5::File& file, const std::string& path) {
    const std::string group = std::filesystem::path(path).parent_path().string();
    const std::string name = std::filesystem::path(path).filename().string();
    if (const auto index = file.attribute_number(group, name + "_indices"); index && (*index == 0 || *index == 1))
        return static_cast<std::size_t>(*index);
    // Older files have the names in one text.
    std::string names = join(file.attribute_texts(group, "axes"));
    std::ranges::replace_if(
        names, [](char c) { return c == ':' || c == ','; }, ' ');
    std::istringstream words(names);
    std::string word;
    for (std::size_t axis = 0; axis < 2 && words >> word; ++axis)
        if (word == name) return axis;
    return std::nullopt;
}

}  // namespace ptycho
