#include <iomanip>

#include "commands.hpp"

namespace ptycho::commands {
namespace {

void print_bench_table(const Json& device) {
    std::cout << device["device"].get<std::string>() << "; copies at "
              << rounded(device["copy_bytes_per_s"].get<double>() / 1e9) << " GB/s\n\n"
              << " size  modes  frames  step  positions     path  batch   frames/s  iteration, us  FFT pair, us"
                 "  iteration / pair  bytes/pixel  of bandwidth\n";
    Json rows = device.value("real_case", Json::array());
    rows.insert(rows.end(), device["results"].begin(), device["results"].end());
    for (const Json& row : rows) {
        const auto figure = [&](const char* key, int width, int digits, double factor = 1) {
            std::cout << std::fixed << std::setprecision(digits) << std::setw(width) << factor * row[key].get<double>();
        };
        figure("size", 5, 0);
        figure("modes", 7, 0);
        figure("frames", 8, 0);
        const char* const fixed = row["subpixel"].get<bool>() ? "sub-pixel" : "whole";
        std::cout << std::setw(6) << text_of(row["algorithm"]) << std::setw(11)
                  << (row["refine"].get<bool>() ? "refined" : fixed) << std::setw(9) << text_of(row["fft"])
                  << std::setw(7) << (row["batch"] == 0 ? "auto" : row["batch"].dump());
        figure("frames_per_s", 11, 0);
        figure("iteration_s", 15, 2, 1e6);
        figure("fft_pair_s", 14, 2, 1e6);
        figure("fft_pairs", 18, 2);
        figure("bytes_per_pixel", 13, 0);
        figure("bandwidth_share", 13, 0, 100);
        std::cout << "%\n";
    }
    std::cout << '\n';
}

}  // namespace

void print_bench(const Json& report) {
    for (const Json& device : report["devices"]) print_bench_table(device);
    std::cout << "Times are per frame and mode. Bytes are counted, per iteration and for all modes.\n";
}

void print_bench_of_reading(const Json& report) {
    std::cout << report["frames"] << " frames of " << join(report["stored_shape"], " x ") << ", cropped to "
              << join(report["crop"], " x ") << ": read and prepared in " << rounded(report["read_s"]) << " s on "
              << report["threads"] << " threads, " << rounded(report["speed_up"])
              << " x as fast as a plain H5Dread loop (" << rounded(report["plain_s"]) << " s), in "
              << bytes_text(report["added_bytes"]) << " of memory\n";
}

}  // namespace ptycho::commands
