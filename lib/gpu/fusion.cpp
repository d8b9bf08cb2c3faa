#include "gpu/fusion.hpp"

#include <bit>
#include <complex>
#include <numbers>

#include "contract.h"

namespace ptycho::gpu {

static_assert(LEAST_FUSED_SIDE * LEAST_FUSED_SIDE >= int{MOST_GROUP_SIZE} * THREAD_VALUES,
              "a frame fills whole groups");

bool fusable(Shape frame) {
    const auto fits = [](int side) {
        return side >= LEAST_FUSED_SIDE && side <= MOST_FUSED_SIDE && std::has_single_bit(static_cast<unsigned>(side));
    };
    return fits(frame.rows) && fits(frame.columns);
}

std::vector<Complex> twiddle_table() {
    std::vector<Complex> table(2 * MOST_FUSED_SIDE);
    for (int span = 2; span * THREAD_VALUES <= MOST_FUSED_SIDE; span *= 2)
        for (int k = 0; k < THREAD_VALUES; ++k)
            for (int j = 0; j < span; ++j)
                table[(THREAD_VALUES + k) * span + j] =
                    Complex(std::polar(1.0, -2 * std::numbers::pi * j * k / (THREAD_VALUES * span)));
    return table;
}

}  // namespace ptycho::gpu
