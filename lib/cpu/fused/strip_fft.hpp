#pragma once

#include "cpu/fused/lanes.hpp"
#include "cpu/fused/passes.hpp"

namespace ptycho::cpu::fused {

/// W transforms at once, in place and with no scaling. The forward one decimates in frequency and leaves its output
/// scrambled; the inverse undoes its stages one by one.
template <int W>
struct StripFft {
    using L = Lanes<W>;
    using Value = typename L::Value;

    /// Memory that will be wanted next. It is fetched bit by bit between the butterflies, which leave the bus idle.
    struct Ahead {
        const char* next = nullptr;
        const char* end = nullptr;

        Ahead() = default;
        Ahead(const void* start, std::size_t bytes) : next(static_cast<const char*>(start)), end(next + bytes) {}

        template <int Bytes>
        PTYCHO_INLINE void fetch() {
            if (next >= end) return;
            for (int at = 0; at < Bytes; at += 64) __builtin_prefetch(next + at, 0, 2);
            next += Bytes;
        }
    };

    static void forward(const Axis& axis, Value* strip, Ahead ahead = {}) {
        for (int s = 0; s < axis.stages; ++s) run<false>(axis.stage[s], axis.size, strip, ahead);
    }

    static void inverse(const Axis& axis, Value* strip, Ahead ahead = {}) {
        for (int s = axis.stages - 1; s >= 0; --s) run<true>(axis.stage[s], axis.size, strip, ahead);
    }

private:
    /// Times -i, or times i for the inverse.
    template <bool Inverse>
    PTYCHO_INLINE static Value turned(const Value& x) {
        return Inverse ? Value{-x.im, x.re} : Value{x.im, -x.re};
    }

    template <bool Inverse>
    PTYCHO_INLINE static std::array<Value, 3> butterfly(const std::array<Value, 3>& x) {
        const Value sum = x[1] + x[2];
        const Value middle = x[0] - sum * 0.5F;
        const Value side = turned<Inverse>(x[1] - x[2]) * 0.86602540F;
        return {x[0] + sum, middle + side, middle - side};
    }

    template <bool Inverse>
    PTYCHO_INLINE static std::array<Value, 5> butterfly(const std::array<Value, 5>& x) {
        constexpr float cos_1 = 0.30901699F;  // of fifths of a turn
        constexpr float cos_2 = -0.80901699F;
        constexpr float sin_1 = 0.95105652F;
        constexpr float sin_2 = 0.58778525F;
        const Value outer = x[1] + x[4];
        const Value inner = x[2] + x[3];
        const Value outer_less = turned<Inverse>(x[1] - x[4]);
        const Value inner_less = turned<Inverse>(x[2] - x[3]);
        const Value middle_1 = x[0] + outer * cos_1 + inner * cos_2;
        const Value middle_2 = x[0] + outer * cos_2 + inner * cos_1;
        const Value side_1 = outer_less * sin_1 + inner_less * sin_2;
        const Value side_2 = outer_less * sin_2 - inner_less * sin_1;
        return {x[0] + outer + inner, middle_1 + side_1, middle_2 + side_2, middle_2 - side_2, middle_1 - side_1};
    }

    template <bool Inverse>
    PTYCHO_INLINE static std::array<Value, 4> butterfly(const std::array<Value, 4>& x) {
        const Value even = x[0] + x[2];
        const Value odd = x[1] + x[3];
        const Value even_less = x[0] - x[2];
        const Value odd_less = turned<Inverse>(x[1] - x[3]);
        return {even + odd, even_less + odd_less, even - odd, even_less - odd_less};
    }

    template <bool Inverse>
    PTYCHO_INLINE static std::array<Value, 8> butterfly(const std::array<Value, 8>& x) {
        constexpr float root_half = 0.70710678F;
        const auto even = butterfly<Inverse>(std::array{x[0], x[2], x[4], x[6]});
        const auto odd = butterfly<Inverse>(std::array{x[1], x[3], x[5], x[7]});
        const Value one = (odd[1] + turned<Inverse>(odd[1])) * root_half;
        const Value two = turned<Inverse>(odd[2]);
        const Value three = (turned<Inverse>(odd[3]) - odd[3]) * root_half;
        return {even[0] + odd[0], even[1] + one, even[2] + two, even[3] + three,
                even[0] - odd[0], even[1] - one, even[2] - two, even[3] - three};
    }

    template <bool Inverse, int Radix, bool Twiddled>
    PTYCHO_INLINE static void one_butterfly(Value* at, std::size_t step, const float* twiddles) {
        const auto twiddle = [&](std::size_t j) {
            return Value{L::all(twiddles[2 * j - 2]), L::all(twiddles[2 * j - 1])};
        };
        std::array<Value, Radix> x;
#pragma GCC unroll 8
        for (int j = 0; j < Radix; ++j)
            x[j] = Twiddled && Inverse && j > 0 ? twiddle(j).conj_times(at[j * step]) : at[j * step];
        const auto y = butterfly<Inverse>(x);
#pragma GCC unroll 8
        for (int j = 0; j < Radix; ++j) at[j * step] = Twiddled && !Inverse && j > 0 ? twiddle(j) * y[j] : y[j];
    }

    template <bool Inverse, int Radix, bool Twiddled>
    PTYCHO_INLINE static void butterflies(const Stage& stage, int size, Value* strip, Ahead& ahead) {
        const std::size_t step = Twiddled ? stage.length / Radix : 1;
        const float* const twiddles = stage.twiddles;
        for (Value* block = strip; block != strip + size; block += step * Radix) {
            for (std::size_t k = 0; k < step; ++k) {
                ahead.template fetch<Radix * sizeof(Value) / 2>();
                one_butterfly<Inverse, Radix, Twiddled>(block + k, step, twiddles + k * 2 * (Radix - 1));
            }
        }
    }

    template <bool Inverse>
    PTYCHO_INLINE static void run(const Stage& stage, int size, Value* strip, Ahead& ahead) {
        if (stage.length == 8)
            butterflies<Inverse, 8, false>(stage, size, strip, ahead);
        else if (stage.length == 4)
            butterflies<Inverse, 4, false>(stage, size, strip, ahead);
        else if (stage.radix == 3)
            butterflies<Inverse, 3, true>(stage, size, strip, ahead);
        else if (stage.radix == 5)
            butterflies<Inverse, 5, true>(stage, size, strip, ahead);
        else if (stage.radix == 8)
            butterflies<Inverse, 8, true>(stage, size, strip, ahead);
        else
            butterflies<Inverse, 4, true>(stage, size, strip, ahead);
    }
};

}  // namespace ptycho::cpu::fused
