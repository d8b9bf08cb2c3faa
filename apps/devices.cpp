#include <iomanip>
#include <iostream>
#include <sstream>

#include "commands.hpp"
#include "devices/rank_devices.hpp"
#include "job/job.hpp"
#include "report.hpp"

namespace ptycho::commands {

void devices(const Communicator& world, const Config& config, bool json) {
    const Devices found = open_devices(world, config, find_workload(world, config));
    const auto nodes = world.all_gather(node_name());
    const auto identities = world.all_gather(found.backend->info().identity);
    world.on_root([&] {
        double all_speeds = 0;
        for (const RankDevice& rank : found.ranks) all_speeds += rank.pixels_per_s;
        Json report;
        std::ostringstream table;
        table << "rank  back end  device  ranks on it  memory     threads  speed   node, name\n" << std::left;
        for (int rank = 0; rank < world.size(); ++rank) {
            const RankDevice& its = found.ranks[rank];
            report["ranks"].push_back({{"rank", rank},
                                       {"node", nodes[rank]},
                                       {"backend", its.backend},
                                       {"device", its.index},
                                       {"name", its.name},
                                       {"identity", identities[rank]},
                                       {"ranks_on_device", its.sharers},
                                       {"memory_bytes", its.budget.memory_bytes},
                                       {"threads", its.budget.threads},
                                       {"speed", its.pixels_per_s}});
            table << std::setw(6) << rank << std::setw(10) << its.backend << std::setw(8) << its.index << std::setw(13)
                  << its.sharers << std::setw(11) << bytes_text(its.budget.memory_bytes) << std::setw(9)
                  << its.budget.threads << std::setw(8) << rounded(100 * its.pixels_per_s / all_speeds) + '%'
                  << printable(nodes[rank] + ", " + its.name) << '\n';
        }
        if (json)
            print_json(report);
        else
            std::cout << table.str();
    });
}

}  // namespace ptycho::commands
