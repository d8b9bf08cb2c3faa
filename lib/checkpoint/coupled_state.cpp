#include "checkpoint/coupled_state.hpp"

#include <algorithm>
#include <limits>

#include "checkpoint/subset_results.hpp"
#include "log/log.hpp"
#include "parallel/stop.hpp"

namespace ptycho {

CoupledState::CoupledState(const Job& job, SubsetSolver& solve)
    : job_(job),
      solve_(solve),
      states_(job.checkpoint, solve_name("coupled", job.world.rank())),
      pace_(job.config.checkpoint.every_s) {
    int common = std::numeric_limits<int>::max();
    for (bool agreed = false; !agreed;) {
        int mine = 0;
        job.world.together([&] { mine = states_.newest(common); });
        const auto [least, most] = std::ranges::minmax(job.world.all_gather(mine));
        common = least;
        agreed = least == most;
    }
    if (common > 0) job.world.together([&] { solve.load_state(states_.take()); });
    if (common > 0 && job.world.is_root()) log::info(cat("the solve carries on after iteration ", common));
    unsaved_ = {};
}

bool CoupledState::due() const {
    return job_.room_for_states && (solve_.ended() || pace_.due(unsaved_.elapsed_s(), solve_.state_bytes()));
}

void CoupledState::save(bool stopping) {
    const Communicator& world = job_.world;
    unsaved_ = {};
    try {
        world.together([&] { solve_.prepare_state(states_); });
        world.together([&] { states_.commit(); });
    } catch (const JobError& error) {
        states_.abandon();
        if (stopping) throw;
        if (world.is_root()) log::warning(error.what());
    }
    pace_.measured(solve_.state_bytes(), unsaved_.lap_s());
    if (stopping) world.together(stop::obey);
}

}  // namespace ptycho
