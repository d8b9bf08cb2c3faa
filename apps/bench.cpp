#include <iomanip>

#include "commands.hpp"

namespace ptycho::commands {
namespace {

void print_bench_table(const Json& device) {
    std::cout << device["device"].get<std::string>() << "; copies at "
              << rounded(device["copy_bytes_per_s"].get<double>() / 1e9) << " GB/s\n\n"
              << " size  modes  frames  positions     path   frames/s  iteration, us  FFT pair, us  iteration / pair"
                 "  bytes/pixel  of bandwidth\n";
    for (const Json& row : device["results"]) {
        const auto figure = [&](const char* key, int width, int digits, double factor = 1) {
            std::cout << std::fixed << std::setprecision(digits) << std::setw(width) << factor * row[key].get<double>();
        };
        figure("size", 5, 0);
        figure("modes", 7, 0);
        figure("frames", 8, 0);
        std::cout << std::setw(11) << (row["subpixel"].get<bool>() ? "sub-pixel" : "whole") << std::setw(9)
                  << row["fft"].get<std::string>();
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
