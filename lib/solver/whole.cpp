#include "solver/whole.hpp"

#include "solver/recipe.hpp"
#include "solver/refiner.hpp"
#include "stitch/modes.hpp"
#include "stitch/stitch.hpp"

namespace ptycho {

void finish_whole(const Job& job, Outcome& outcome) {
    const Limits limits = limits_of(job.config, job.scan.geometry.pixel_m);
    Tile& whole = outcome.whole;
    // A fixed probe or bounds on the amplitude leave no scale free.
    normalise(whole, job.config.probe.update && !limits.bounds_object());
    if (job.config.probe.update) orthogonalise(whole.model.probe);
    if (limits.bounds_object())
        for (Complex& value : whole.model.object.values) value = limits.bounded(value);
    for (std::size_t j = 0; j < whole.positions_px.size(); ++j)
        whole.positions_px[j] = within_margin(whole.positions_px[j], job.scan.positions_px[j], job.wave().margin);
    outcome.clock("stitch");
}

void join_agreeing(const Job& job, std::size_t count, const std::function<Tile(std::size_t)>& tile, Outcome& outcome) {
    std::vector<Tile> tiles;
    for (std::size_t k = 0; k < count; ++k) tiles.push_back(tile(k));
    outcome.whole = blend(tiles, tiles.front().model.probe,
                          region_of(job.wave(), job.scan.positions_px, first_frames(job.scan.kept.size())));
    finish_whole(job, outcome);
}

}  // namespace ptycho
