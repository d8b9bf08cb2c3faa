#include "distributed/whole.hpp"

#include <utility>

#include "optics/modes.hpp"
#include "solver/position_refinement.hpp"
#include "solver/schedule.hpp"

namespace ptycho {

void finish_whole(const Job& job, Outcome& outcome) {
    const Constraints constraints = constraints_of(job.config, job.scan.geometry.pixel_m);
    const Region region = Bounds(job.scan.positions_px).covered(job.model().frame).grown(job.model().margin_px);
    Mosaic& whole = outcome.whole;
    // A fixed probe or bounds on the amplitude leave no scale free.
    whole.normalise(region, job.config.probe.update && !constraints.bounds_object(), constraints);
    if (job.config.probe.update) orthogonalise(whole.probe);
    for (std::size_t j = 0; j < whole.positions_px.size(); ++j)
        whole.positions_px[j] = within_margin(whole.positions_px[j], job.scan.positions_px[j], job.model().margin_px);
    outcome.clock("stitch");
}

void join_agreeing(const Job& job, TileStore tiles, Outcome& outcome) {
    Probe probe = tiles.probe(0);
    outcome.whole = Mosaic(std::move(tiles), std::move(probe));
    finish_whole(job, outcome);
}

}  // namespace ptycho
