#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "scan/format.hpp"

namespace ptycho {

/// The groups of a NeXus file, by their class.
class NexusGroups {
public:
    /// Of those below `top`, in the first entry.
    NexusGroups(const h5::File& file, const std::string& top);

    [[nodiscard]] Paths of(const std::string& kind) const;
    /// The NXdetector that holds the dataset `frames`, or else the only one with pixels or with a stack of images.
    [[nodiscard]] std::optional<std::string> camera(const std::string& frames) const;

private:
    void search(const std::string& group, int depth);

    const h5::File& file_;
    std::map<std::string, Paths> groups_;
};

/// The axis of the signal that a dataset of an NXdata group runs along, if the group says.
std::optional<std::size_t> nexus_axis(const h5::File& file, const std::string& path);

}  // namespace ptycho
