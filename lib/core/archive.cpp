#include "core/archive.hpp"

#include <cstring>
#include <utility>

namespace ptycho {

// An array is stored as the length of its name and that of its values, in 8 bytes each, and then its type, name and
// values.
Archive::Archive(std::span<const std::byte> bytes) : reading_(true) {
    const auto take = [&](std::size_t count) {
        if (count > bytes.size()) throw RunError("a message between ranks, or a checkpoint, is cut short");
        return std::exchange(bytes, bytes.subspan(count)).first(count);
    };
    while (!bytes.empty()) {
        std::array<std::size_t, 2> lengths{};
        Array array{};
        std::memcpy(lengths.data(), take(sizeof(lengths)).data(), sizeof(lengths));
        std::memcpy(array.type.data(), take(sizeof(array.type)).data(), sizeof(array.type));
        const std::string name(reinterpret_cast<const char*>(take(lengths[0]).data()), lengths[0]);
        array.bytes = take(lengths[1]);
        arrays_[name] = array;
    }
}

bool Archive::has_path() const {
    const auto member = arrays_.lower_bound(path_ + '/');
    return path_.empty() || arrays_.contains(path_) ||
           (member != arrays_.end() && member->first.starts_with(path_ + '/'));
}

void Archive::write(Array array) {
    const std::array lengths{path_.size(), array.bytes.size()};
    for (const auto part :
         {std::as_bytes(std::span<const std::size_t>(lengths)), std::as_bytes(std::span<const char>(array.type)),
          std::as_bytes(std::span(path_)), array.bytes})
        bytes_.insert(bytes_.end(), part.begin(), part.end());
}

std::span<const std::byte> Archive::read(Array like, std::size_t value_bytes, bool single) const {
    const auto found = arrays_.find(path_);
    const std::size_t size = found != arrays_.end() ? found->second.bytes.size() : 0;
    if (found == arrays_.end() || found->second.type != like.type ||
        (single ? size != value_bytes : size % value_bytes != 0))
        throw RunError("the array \"", path_, "\" of a checkpoint or a message is not of the expected type and size");
    return found->second.bytes;
}

}  // namespace ptycho
