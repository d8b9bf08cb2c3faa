#include <iostream>
#include <limits>

#include "commands.hpp"
#include "core/host.hpp"
#include "core/stopwatch.hpp"
#include "devices/rank_devices.hpp"
#include "report.hpp"
#include "scan/scan.hpp"

namespace ptycho::commands {

void bench_reading(const Communicator& world, const Config& config, bool json) {
    const int threads = rank_threads(world, config);
    world.on_root([&] {
        const std::size_t before = peak_resident_bytes();
        const Scan scan = open_scan(config, {.threads = threads});
        FrameReader& reader = *scan.reader;
        const std::size_t block = 16UL * threads;
        std::vector<float> counts(block * reader.shape().size());
        double own_s = std::numeric_limits<double>::infinity();
        double plain_s = own_s;
        std::size_t added_bytes = 0;
        for (int round = 0; round < 3; ++round) {
            Stopwatch watch;
            for (std::size_t first = 0; first < scan.kept.size(); first += block)
                reader.read(block_of(std::span(scan.kept), first, block), counts, threads);
            own_s = std::min(own_s, watch.lap_s());
            if (round == 0) added_bytes = peak_resident_bytes() - before;
            reader.stack().read_plainly(scan.kept, reader.stored_region());
            plain_s = std::min(plain_s, watch.lap_s());
        }
        if (json)
            return print_json({{"frames", scan.kept.size()},
                               {"threads", threads},
                               {"read_s", own_s},
                               {"plain_s", plain_s},
                               {"speed_up", plain_s / own_s},
                               {"added_bytes", added_bytes}});
        std::cout << scan.kept.size() << " frames of " << reader.stack().shape() << ", cropped to "
                  << reader.stored_region().shape << ": read and prepared in " << rounded(own_s) << " s on " << threads
                  << " threads, " << rounded(plain_s / own_s) << " x as fast as a plain H5Dread loop ("
                  << rounded(plain_s) << " s), in " << bytes_text(added_bytes) << " of memory\n";
    });
}

}  // namespace ptycho::commands
