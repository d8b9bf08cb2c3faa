#include "cpu/strip_axis.hpp"

#include <bit>
#include <complex>
#include <numbers>

namespace ptycho::cpu {

StripAxis::StripAxis(int size) : twiddles_(4UL * size), bins_(size) {
    float* twiddle = twiddles_.data();
    for (int length = size; length > 1;) {
        int radix = std::countr_zero(static_cast<unsigned>(length)) % 3 == 0 ? 8 : 4;
        for (const int odd : {3, 5})
            if (length % odd == 0) radix = odd;
        const int step = length / radix;
        stages_.push_back({length, radix, twiddle});
        for (int k = 0; k < step; ++k) {
            for (int j = 1; j < radix; ++j) {
                const std::complex<float> factor(std::polar(1.0, -2 * std::numbers::pi * j * k / length));
                *twiddle++ = factor.real();
                *twiddle++ = factor.imag();
            }
        }
        for (int place = 0; place < size; ++place) bins_[place] += place % length / step * (size / length);
        length = step;
    }
}

}  // namespace ptycho::cpu
