#include "solver/room.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "core/error.hpp"
#include "cpu/host.hpp"
#include "solver/recipe.hpp"

namespace ptycho {
namespace {

void require_memory_for(Shape tile, std::size_t probe_values) {
    // Shifting a tile holds several copies of it at once.
    const std::size_t bytes = 5 * stored_bytes(tile, probe_values);
    if (const std::size_t available = cpu::available_memory_bytes(); bytes > available)
        throw DeviceError("rank 0 needs ", bytes_text(bytes), " of host memory to join a subset's object of ", tile,
                          ", but has ", bytes_text(available),
                          "; give the job more, crop the frames, or raise partition.subsets in stitch mode");
}

void require_disk_for(const std::filesystem::path& folder, Shape object, std::size_t scratch_bytes) {
    std::error_code unknown;
    const std::filesystem::space_info space = std::filesystem::space(folder, unknown);
    const std::size_t bytes = stored_bytes(object, 0) + scratch_bytes;
    if (!unknown && space.capacity > 0 && bytes > space.available)
        throw RunError("an object of ", object, " needs ", bytes_text(bytes), " on disk, scratch included, but ",
                       folder.string(), " has ", bytes_text(space.available),
                       " free; make room, put output.file on another disk, or check the positions");
}

}  // namespace

TileRoom tile_room(const Job& job) {
    std::size_t bytes = cpu::available_memory_bytes();
    if (const RankDevice& root = job.devices.ranks.front(); root.on_host)
        bytes = std::min(bytes, root.allowance.memory_bytes);
    return {bytes / 16, std::filesystem::absolute(job.config.output.file).parent_path()};
}

void require_room_to_stitch(const Job& job, const Plan& plan) {
    Shape largest;
    std::size_t bytes = 0;
    for (const Subset& subset : plan.subsets) {
        const Shape tile = region_of(job.wave(), job.scan.positions_px, subset.frames).shape;
        if (tile.size() > largest.size()) largest = tile;
        bytes += stored_bytes(tile, job.wave().size());
    }
    require_memory_for(largest, job.wave().size());

    const TileRoom room = tile_room(job);
    const bool joint = !job.config.partition.coupled && plan.subsets.size() > 1 && joint_rounds(job.config) > 0;
    require_disk_for(room.folder, Bounds(job.scan.positions_px).covered(job.scan.geometry.frame).shape,
                     bytes > room.memory_bytes ? bytes * (joint ? 2 : 1) : 0);
}

}  // namespace ptycho
