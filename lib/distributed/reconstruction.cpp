#include "distributed/reconstruction.hpp"

#include <cmath>

#include "optics/modes.hpp"
#include "solver/position_refinement.hpp"

namespace ptycho {

void require_finite(const std::string& solve, const SubsetFit& fit, Diagnostics& diagnostics) {
    if (!std::isfinite(fit.misfit_sums.residual))
        diagnostics.give_up(cat(solve, " went non-finite by iteration ", fit.error.size(),
                                "; mask any hot pixels, and check the first probe and the positions"));
}

void finish_mosaic(const Job& job, Mosaic& mosaic) {
    const Schedule& schedule = job.choices.schedule;
    const int margin_px = job.model().margin_px;
    const Region region = Bounds(job.scan.positions_px).covered(job.model().frame).grown(margin_px);
    // A fixed probe or bounds on the amplitude leave no scale free.
    const bool free = schedule.update_probe && !schedule.constraints.bounds_object();
    if (job.model().flux)
        mosaic.level_flux(region, mosaic.positions_px.empty() ? job.scan.positions_px : mosaic.positions_px, free);
    mosaic.normalise(region, free, schedule.constraints);
    if (schedule.update_probe && job.model().shapes == 0) orthogonalise(mosaic.probe);
    for (std::size_t j = 0; j < mosaic.positions_px.size(); ++j)
        mosaic.positions_px[j] = within_margin(mosaic.positions_px[j], job.scan.positions_px[j], margin_px);
}

Mosaic join_agreeing(const Job& job, TileStore tiles) {
    Probe probe = tiles.probe(0);
    Mosaic mosaic(std::move(tiles), std::move(probe));
    finish_mosaic(job, mosaic);
    return mosaic;
}

}  // namespace ptycho
