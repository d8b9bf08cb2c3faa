#include "io/storage.hpp"

#include <hdf5.h>

#include <array>

#include "core/error.hpp"
#include "io/file.hpp"
#include "io/filters.hpp"

namespace ptycho::h5 {
namespace {

using Axes = std::array<hsize_t, H5S_MAX_RANK>;

Handle creation_of(const Dataset& dataset) { return Handle(H5Dget_create_plist(dataset.id())); }

InputError unsupported(const Dataset& dataset, const char* what) {
    return InputError(dataset.where(), " is a virtual dataset with ", what,
                      ", whose completeness cannot be checked; copy it to an ordinary dataset");
}

/// A selection of `space`, cut to `shape`.
Selection selected(const Handle& space, const Extent& shape, const Dataset& owner) {
    Axes start{};
    Axes stride{};
    Axes count{};
    Axes block{};
    if (H5Sget_select_type(space.get()) == H5S_SEL_ALL) {
        count.fill(1);
        block.fill(H5S_UNLIMITED);
    } else if (H5Sget_simple_extent_ndims(space.get()) != std::ssize(shape) ||
               H5Sget_regular_hyperslab(space.get(), start.data(), stride.data(), count.data(), block.data()) < 0) {
        throw unsupported(owner, "an irregular selection");
    }
    Selection selection(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] > most_values) throw unsupported(owner, "an axis of hundreds of millions");
        for (hsize_t n = 0, at = start[axis]; n < count[axis] && at < shape[axis]; ++n, at += stride[axis])
            for (hsize_t i = 0; i < block[axis] && at + i < shape[axis]; ++i) selection[axis].push_back(at + i);
    }
    return selection;
}

/// A name in a mapping has "%%" for a percent sign, and "%b" for a block's number.
template <class Get>
std::string mapped_name(Get get, const Handle& creation, std::size_t index, const Dataset& owner) {
    std::string name(std::max<ssize_t>(get(creation.get(), index, nullptr, 0), 0), '\0');
    get(creation.get(), index, name.data(), name.size() + 1);
    for (std::size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
        if (name[at + 1] != '%') throw unsupported(owner, "a numbered pattern of sources");
        name.erase(at, 1);
    }
    return name;
}

/// `file` is the last mapping's, which the next often shares.
void open_source(Mapping& mapping, std::optional<File>& file) {
    std::string reason = "is missing";
    try {
        if (std::filesystem::exists(mapping.file)) {
            if (!file || file->path() != mapping.file) file.emplace(mapping.file);
            mapping.source = file->find(mapping.path);
            reason = "has no dataset " + mapping.path;
        }
    } catch (const InputError& error) {
        reason = cat("cannot be used (", error.what(), ')');
    }
    if (!mapping.source) mapping.absence = cat("comes from ", mapping.file.string(), ", which ", reason);
}

std::size_t volume(const Selection& selection) {
    std::size_t count = 1;
    for (const auto& axis : selection) count *= axis.size();
    return count;
}

bool has_all_storage(const Dataset& dataset) {
    const Extent chunk = chunk_shape(dataset);
    if (chunk.empty()) return dataset.size() == 0 || H5Dget_storage_size(dataset.id()) > 0;
    std::size_t expected = 1;
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) expected *= divide_up(dataset.shape()[axis], chunk[axis]);
    hsize_t written = 0;
    const Handle space(H5Dget_space(dataset.id()));
    return H5Dget_num_chunks(dataset.id(), space.get(), &written) >= 0 && written >= expected;
}

void require_written_below(const Dataset& dataset, bool gaps_allowed, int depth) {
    if (!is_virtual(dataset)) {
        require_filters(dataset);
        if (!has_all_storage(dataset))
            throw InputError(dataset.where(), " has parts that were never written; use a complete copy of the file");
        return;
    }
    if (depth == most_virtual_depth) throw unsupported(dataset, "too many levels of virtual sources");
    std::size_t covered = 0;
    for_each_mapping(dataset, [&](const Mapping& mapping) {
        if (!mapping.source) throw InputError(dataset.where(), " ", mapping.absence, "; put it there");
        if (volume(mapping.from) < volume(mapping.to))
            throw InputError(mapping.source->where(), " is shorter than ", dataset.where(),
                             " expects; use a complete copy");
        require_written_below(*mapping.source, false, depth + 1);
        covered += volume(mapping.to);
    });
    if (!gaps_allowed && covered < dataset.size())
        throw InputError(dataset.where(), " is a virtual dataset with parts that have no source; map all of it");
}

}  // namespace

bool is_virtual(const Dataset& dataset) { return H5Pget_layout(creation_of(dataset).get()) == H5D_VIRTUAL; }

void for_each_mapping(const Dataset& dataset, const std::function<void(const Mapping&)>& visit) {
    const Handle creation = creation_of(dataset);
    std::size_t count = 0;
    if (H5Pget_virtual_count(creation.get(), &count) < 0) throw unsupported(dataset, "unreadable mappings");
    std::optional<File> file;
    for (std::size_t i = 0; i < count; ++i) {
        const std::string name = mapped_name(H5Pget_virtual_filename, creation, i, dataset);
        Mapping mapping;
        mapping.file = name == "." ? dataset.file() : linked_file(dataset.file(), name);
        mapping.path = mapped_name(H5Pget_virtual_dsetname, creation, i, dataset);
        mapping.to = selected(Handle(H5Pget_virtual_vspace(creation.get(), i)), dataset.shape(), dataset);
        open_source(mapping, file);
        if (mapping.source)
            mapping.from =
                selected(Handle(H5Pget_virtual_srcspace(creation.get(), i)), mapping.source->shape(), dataset);
        visit(mapping);
    }
}

Extent chunk_shape(const Dataset& dataset) {
    const Handle creation = creation_of(dataset);
    if (H5Pget_layout(creation.get()) != H5D_CHUNKED) return {};
    Axes sizes{};
    if (H5Pget_chunk(creation.get(), H5S_MAX_RANK, sizes.data()) != std::ssize(dataset.shape()))
        throw InputError(dataset.where(), " has damaged chunk sizes; copy the file again");
    return {sizes.begin(), sizes.begin() + std::ssize(dataset.shape())};
}

bool is_sparse(const Dataset& dataset) {
    H5D_fill_value_t fill{};
    return !chunk_shape(dataset).empty() && H5Pfill_value_defined(creation_of(dataset).get(), &fill) >= 0 &&
           fill == H5D_FILL_VALUE_USER_DEFINED;
}

void require_written(const Dataset& dataset, bool gaps_allowed) { require_written_below(dataset, gaps_allowed, 0); }

}  // namespace ptycho::h5
