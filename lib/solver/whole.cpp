#include "solver/whole.hpp"

#include <utility>

#include "solver/recipe.hpp"
#include "solver/refiner.hpp"
#include "stitch/modes.hpp"

namespace ptycho {

void finish_whole(const Job& job, Outcome& outcome) {
    const Limits limits = limits_of(job.config, job.scan.geometry.pixel_m);
    const Region region = Bounds(job.scan.positions_px).covered(job.wave().frame).grown(job.wave().margin);
    Mosaic& whole = outcome.whole;
    // A fixed probe or bounds on the amplitude leave no scale free.
    whole.normalise(region, job.config.probe.update && !limits.bounds_object(), limits);
    if (job.config.probe.update) orthogonalise(whole.probe);
    for (std::size_t j = 0; j < whole.positions_px.size(); ++j)
        whole.positions_px[j] = within_margin(whole.positions_px[j], job.scan.positions_px[j], job.wave().margin);
    outcome.clock("stitch");
}

void join_agreeing(const Job& job, TileStore tiles, Outcome& outcome) {
    Probe probe = tiles.probe(0);
    outcome.whole = Mosaic(std::move(tiles), std::move(probe));
    finish_whole(job, outcome);
}

}  // namespace ptycho
