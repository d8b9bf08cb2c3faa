#include "stitch/tile_store.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace ptycho {
namespace {

/// Reads whole rows, since one long read is faster than many short ones.
template <class T>
Image<T> read_part(const ScratchFile& file, std::size_t offset, Shape shape, Region part) {
    Image<T> rows({part.shape.rows, shape.columns});
    file.read(offset + sizeof(T) * shape.index(part.row, 0), std::as_writable_bytes(std::span(rows.values)));
    if (rows.shape == part.shape) return rows;
    return cropped(rows, {0, part.column, part.shape});
}

}  // namespace

TileStore::TileStore(std::size_t count, TileCapacity room) : room_(std::move(room)), slots_(count) {}

double TileStore::peak_illumination() const {
    float peak = 0;
    for (const Slot& slot : slots_) peak = std::max(peak, slot.facts.peak_illumination);
    return peak;
}

std::vector<Region> TileStore::regions() const {
    std::vector<Region> all(size());
    std::ranges::transform(slots_, all.begin(), [](const Slot& slot) { return slot.facts.region; });
    return all;
}

Probe TileStore::probe(std::size_t k) const {
    const Slot& slot = slots_[k];
    Probe probe = slot.estimate.probe;
    if (!slot.offset) return probe;
    std::size_t offset = *slot.offset + stored_bytes(slot.facts.region.shape, 0);
    for (auto& mode : probe) {
        mode = read_part<Complex>(*file_, offset, mode.shape, {0, 0, mode.shape});
        offset += sizeof(Complex) * mode.shape.size();
    }
    return probe;
}

Patch TileStore::patch(std::size_t k, Region part) const {
    const Slot& slot = slots_[k];
    const Region region = slot.facts.region;
    const Region within{part.row - region.row, part.column - region.column, part.shape};
    if (!slot.offset) return {part, cropped(slot.estimate.object, within), cropped(slot.illumination, within)};
    return {part, read_part<Complex>(*file_, *slot.offset, region.shape, within),
            read_part<float>(*file_, *slot.offset + sizeof(Complex) * region.shape.size(), region.shape, within)};
}

void TileStore::put(std::size_t k, Tile tile) {
    Slot& slot = slots_[k];
    const Probe& modes = tile.estimate.probe;
    const std::size_t bytes = stored_bytes(tile.region.shape, modes.size() * modes.front().shape.size());
    if (!slot.offset) held_bytes_ -= slot.bytes;
    const auto old_place = bytes == slot.bytes ? slot.offset : std::nullopt;
    const float peak = std::ranges::max(tile.illumination.values);
    if (tile.positions_px.empty()) tile.frames = FrameList();
    slot = {{tile.region, std::move(tile.frames), std::move(tile.positions_px), tile.evidence, peak},
            std::move(tile.estimate),
            std::move(tile.illumination),
            bytes,
            old_place};
    if (!slot.offset && held_bytes_ + bytes <= room_.memory_bytes)
        held_bytes_ += bytes;
    else
        spill(slot);
}

void TileStore::change(std::size_t k, const std::function<void(Tile&)>& edit) {
    const TileFacts& facts = slots_[k].facts;
    Patch all = patch(k, facts.region);
    Tile tile{
        facts.region,  {std::move(all.object), probe(k)}, std::move(all.illumination), facts.frames, facts.positions_px,
        facts.evidence};
    edit(tile);
    put(k, std::move(tile));
}

void TileStore::spill(Slot& slot) {
    if (!file_) file_ = std::make_unique<ScratchFile>(room_.folder);
    if (!slot.offset) slot.offset = std::exchange(file_bytes_, file_bytes_ + slot.bytes);
    std::size_t offset = *slot.offset;
    const auto move_out = [&](auto& image) {
        const auto values = std::move(image.values);
        const auto bytes = std::as_bytes(std::span(values));
        file_->write(offset, bytes);
        offset += bytes.size();
    };
    move_out(slot.estimate.object);
    move_out(slot.illumination);
    for (auto& mode : slot.estimate.probe) move_out(mode);
}

}  // namespace ptycho
