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

Probe TileStore::planes(const Slot& slot, std::size_t first, std::size_t end) const {
    Probe read;
    for (std::size_t i = first; i < end; ++i) {
        const Image<Complex>& plane = slot.estimate.probe[i];
        read.push_back(slot.offset
                           ? read_part<Complex>(
                                 *file_, *slot.offset + stored_bytes(slot.facts.region.shape, i * plane.shape.size()),
                                 plane.shape, {0, 0, plane.shape})
                           : plane);
    }
    return read;
}

Probe TileStore::probe(std::size_t k) const { return planes(slots_[k], 0, slots_[k].modes); }

Beam TileStore::beam(std::size_t k) const {
    const Slot& slot = slots_[k];
    Beam beam{slot.facts.flux, {}, planes(slot, slot.modes, slot.estimate.probe.size()), slot.facts.weights};
    if (beam.shapes.size() == slot.shapes) return beam;
    beam.background = Image<float>(beam.shapes.back().shape);
    std::ranges::transform(beam.shapes.back().values, beam.background.values.begin(),
                           [](Complex counts) { return counts.real(); });
    beam.shapes.pop_back();
    return beam;
}

Patch TileStore::patch(std::size_t k, Region part) const {
    const Slot& slot = slots_[k];
    const Region region = slot.facts.region;
    const Region within{part.row - region.row, part.column - region.column, part.shape};
    Downstream downstream;
    const std::size_t slice_bytes = sizeof(Complex) * region.shape.size();
    for (std::size_t s = 0; s < slot.downstream.size(); ++s)
        downstream.push_back(
            slot.offset
                ? read_part<Complex>(*file_, *slot.offset + slot.bytes - (slot.downstream.size() - s) * slice_bytes,
                                     region.shape, within)
                : cropped(slot.downstream[s], within));
    if (!slot.offset)
        return {part, cropped(slot.estimate.object, within), cropped(slot.illumination, within), std::move(downstream)};
    return {part, read_part<Complex>(*file_, *slot.offset, region.shape, within),
            read_part<float>(*file_, *slot.offset + slice_bytes, region.shape, within), std::move(downstream)};
}

void TileStore::put(std::size_t k, Tile tile) {
    Slot& slot = slots_[k];
    Probe& all = tile.estimate.probe;
    const std::size_t modes = all.size();
    Beam& beam = tile.beam;
    all.insert(all.end(), beam.shapes.begin(), beam.shapes.end());
    if (!beam.background.values.empty())
        std::ranges::copy(beam.background.values, all.emplace_back(beam.background.shape).values.begin());
    const std::size_t bytes = stored_bytes(
        tile.region.shape, all.size() * all.front().shape.size() + tile.downstream.size() * tile.region.shape.size());
    if (!slot.offset) held_bytes_ -= slot.bytes;
    const auto old_place = bytes == slot.bytes ? slot.offset : std::nullopt;
    const float peak = std::ranges::max(tile.illumination.values);
    if (tile.positions_px.empty() && !beam.varies()) tile.frames = FrameList();
    slot = {{tile.region, std::move(tile.frames), std::move(tile.positions_px), tile.evidence, peak,
             std::move(beam.flux), std::move(beam.weights)},
            std::move(tile.estimate),
            std::move(tile.illumination),
            bytes,
            old_place,
            modes,
            beam.shapes.size(),
            std::move(tile.downstream)};
    if (!slot.offset && held_bytes_ + bytes <= room_.memory_bytes)
        held_bytes_ += bytes;
    else
        spill(slot);
}

void TileStore::change(std::size_t k, const std::function<void(Tile&)>& edit) {
    const TileFacts& facts = slots_[k].facts;
    Patch all = patch(k, facts.region);
    Tile tile{facts.region,
              {std::move(all.object), probe(k)},
              std::move(all.illumination),
              facts.frames,
              facts.positions_px,
              facts.evidence,
              beam(k),
              std::move(all.downstream)};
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
    for (auto& slice : slot.downstream) move_out(slice);
}

NumberPairs shared_frames(const TileFacts& a, const TileFacts& b) {
    NumberPairs places;
    for (std::uint32_t i = 0; i < a.frames.size(); ++i)
        if (const auto same = std::ranges::lower_bound(b.frames, a.frames[i]);
            same != b.frames.end() && *same == a.frames[i])
            places.emplace_back(i, same - b.frames.begin());
    return places;
}

}  // namespace ptycho
