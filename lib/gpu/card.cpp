#include "gpu/card.hpp"

#include <algorithm>
#include <string_view>

namespace ptycho::gpu {

double pixels_per_s(DataSheet sheet) {
    constexpr double bytes_per_pixel = 150;      // what one iteration reads and writes
    constexpr double bytes_per_unit_s = 14.4e9;  // an A100 has 1555 GB/s for 108 units
    const double bytes_per_s = 2 * 1e3 * sheet.memory_clock_khz * sheet.memory_bus_bits / 8;  // double data rate
    return (bytes_per_s > 0 ? bytes_per_s : bytes_per_unit_s * std::max(sheet.compute_units, 1)) / bytes_per_pixel;
}

std::string uuid_text(std::span<const char, 16> bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "GPU-";
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
        const auto byte = static_cast<unsigned char>(bytes[i]);
        text += {digits[byte / 16], digits[byte % 16]};
    }
    return text;
}

}  // namespace ptycho::gpu
