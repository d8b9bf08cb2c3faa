#include "checkpoint/coupled_state.hpp"

#include <algorithm>
#include <limits>

#include "log/log.hpp"
#include "parallel/stop.hpp"

namespace ptycho {

CoupledState::CoupledState(const Job& job, const checkpoint::Folder& folder, SubsetSolver& solve)
    : job_(job),
      periodic_(folder.periodic),
      solve_(solve),
      states_(folder, solve_name("coupled", job.world.rank())),
      pace_(job.config.checkpoint.every_s) {
    int common = std::numeric_limits<int>::max();
    for (bool agreed = false; !agreed;) {
        int mine = 0;
        job.world.together([&] { mine = states_.newest(common); });
        const auto [least, most] = std::ranges::minmax(job.world.all_gather(mine));
        common = least;
        agreed = least == most;
    }
    if (common > 0) job.world.together([&] { load_state(states_.take(), solve, folder, job.config); });
    if (common > 0 && job.world.is_root()) log::info(cat("the solve resumes after iteration ", common));
    unsaved_ = {};
}

bool CoupledState::due() const {
    return periodic_ && (solve_.ended() || pace_.due(unsaved_.elapsed_s(), state_bytes(solve_)));
}

void CoupledState::save(bool stopping) {
    const Communicator& world = job_.world;
    unsaved_ = {};
    try {
        world.together([&] { prepare_state(states_, solve_); });
        world.together([&] { states_.commit(); });
    } catch (const JobError& error) {
        states_.abandon();
        if (stopping) throw;
        if (world.is_root()) log::warning(error.what());
    }
    pace_.measured(state_bytes(solve_), unsaved_.lap_s());
    if (stopping) world.together(stop::obey);
}

}  // namespace ptycho
