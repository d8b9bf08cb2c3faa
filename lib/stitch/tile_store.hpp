#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "model/tile.hpp"
#include "stitch/region_index.hpp"
#include "stitch/scratch_file.hpp"

namespace ptycho {

/// Where a store may keep its tiles.
struct TileCapacity {
    std::size_t memory_bytes = 0;
    std::filesystem::path folder;  ///< for what goes beyond that
};

/// What a store always has in memory of a tile.
struct TileFacts {
    Region region;
    FrameList frames;  ///< empty unless they have values of their own
    std::vector<Point> positions_px;
    double evidence = 0;
    float peak_illumination = 0;
    std::vector<float> flux{};
    std::vector<float> weights{};
};

/// The places, among each tile's frames, of those that both have.
NumberPairs shared_frames(const TileFacts& a, const TileFacts& b);

/// What the object, illumination and probe of one tile take in a store.
inline std::size_t stored_bytes(Shape object, std::size_t probe_values) {
    return (sizeof(Complex) + sizeof(float)) * object.size() + sizeof(Complex) * probe_values;
}

/// Numbered tiles, in memory while there is room and in a scratch file from then on. No caller can tell which.
class TileStore {
public:
    TileStore() = default;
    TileStore(std::size_t count, TileCapacity room);

    [[nodiscard]] std::size_t size() const { return slots_.size(); }
    [[nodiscard]] const TileFacts& operator[](std::size_t k) const { return slots_[k].facts; }
    [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }
    [[nodiscard]] double peak_illumination() const;
    [[nodiscard]] std::size_t slices() const { return slots_.front().downstream.size() + 1; }
    [[nodiscard]] std::vector<Region> regions() const;
    [[nodiscard]] Probe probe(std::size_t k) const;
    [[nodiscard]] Beam beam(std::size_t k) const;

    /// `part` must lie within the tile's region.
    [[nodiscard]] Patch patch(std::size_t k, Region part) const;

    /// Replaces any earlier tile of that number.
    void put(std::size_t k, Tile tile);
    void change(std::size_t k, const std::function<void(Tile&)>& edit);
    void drop_evidence(std::size_t k) { slots_[k].facts.evidence = 0; }

private:
    struct Slot {
        TileFacts facts;
        Estimate estimate;  ///< of a tile in the file, the images have shapes but no values
        Image<float> illumination;
        std::size_t bytes = 0;
        std::optional<std::size_t> offset;  ///< in the file, of the object, which the illumination and probe follow
        std::size_t modes = 0;  ///< of estimate.probe, in which the shapes and then any background follow them
        std::size_t shapes = 0;
        Downstream downstream{};
    };

    void spill(Slot& slot);
    [[nodiscard]] Probe planes(const Slot& slot, std::size_t first, std::size_t end) const;

    TileCapacity room_;
    std::vector<Slot> slots_;
    std::size_t held_bytes_ = 0;
    std::size_t file_bytes_ = 0;
    std::unique_ptr<ScratchFile> file_;
};

}  // namespace ptycho
