#pragma once

#include <array>
#include <cstddef>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define PTYCHO_INLINE [[gnu::always_inline]] inline

namespace ptycho::cpu::fused {

/// W floats that are worked on at once, by the compiler's vector extension.
template <int W>
struct VectorTypes {
    // NOLINTBEGIN(modernize-use-using): GCC drops a dependent vector_size from an alias
    typedef float Real __attribute__((vector_size(4 * W), may_alias));
    typedef float Unaligned __attribute__((vector_size(4 * W), may_alias, aligned(4)));
    typedef int Index __attribute__((vector_size(4 * W)));
    // NOLINTEND(modernize-use-using)
};

template <int W>
struct Lanes {
    using Real = typename VectorTypes<W>::Real;
    using Unaligned = typename VectorTypes<W>::Unaligned;
    using Index = typename VectorTypes<W>::Index;

    struct Value {
        Real re;
        Real im;

        Value() = default;
        PTYCHO_INLINE Value(Real real, Real imaginary) : re(real), im(imaginary) {}
        // GCC would make the default copies through memory, in pieces of 8 or 16 bytes.
        // NOLINTBEGIN(modernize-use-equals-default,cert-oop54-cpp)
        PTYCHO_INLINE Value(const Value& other) : re(other.re), im(other.im) {}
        PTYCHO_INLINE Value& operator=(const Value& other) {
            re = other.re;
            im = other.im;
            return *this;
        }
        // NOLINTEND(modernize-use-equals-default,cert-oop54-cpp)
        ~Value() = default;

        PTYCHO_INLINE Value operator+(const Value& b) const { return {re + b.re, im + b.im}; }
        PTYCHO_INLINE Value operator-(const Value& b) const { return {re - b.re, im - b.im}; }
        PTYCHO_INLINE Value operator*(float b) const { return {re * b, im * b}; }
        PTYCHO_INLINE Value operator*(Real b) const { return {re * b, im * b}; }
        PTYCHO_INLINE Value operator*(const Value& b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
        /// conj(this) b
        [[nodiscard]] PTYCHO_INLINE Value conj_times(const Value& b) const {
            return {re * b.re + im * b.im, re * b.im - im * b.re};
        }
        [[nodiscard]] PTYCHO_INLINE Real inner(const Value& b) const { return re * b.re + im * b.im; }
        [[nodiscard]] PTYCHO_INLINE Real power() const { return inner(*this); }
    };

    PTYCHO_INLINE static Real all(float value) { return value - Real{}; }
    PTYCHO_INLINE static Real load(const float* at) { return *reinterpret_cast<const Unaligned*>(at); }
    PTYCHO_INLINE static Value load(const float* at, std::size_t pitch) { return {load(at), load(at + pitch)}; }
    PTYCHO_INLINE static void add_to(float* at, Real value) { *reinterpret_cast<Unaligned*>(at) += value; }

    PTYCHO_INLINE static float total(Real values) {
        float sum = 0;
        for (int lane = 0; lane < W; ++lane) sum += values[lane];
        return sum;
    }

    /// 1 / sqrt(x). Where the processor has an estimate, one Newton step takes it to within two roundings.
    PTYCHO_INLINE static Real inverse_root(Real x) {
        Real guess{};
#if defined(__AVX512F__)
        guess = _mm512_maskz_rsqrt14_ps(0xFFFF, x);
#elif defined(__AVX2__)
        if constexpr (W == 8) guess = _mm256_rsqrt_ps(x);
#endif
        if constexpr (W > 4) return guess + (0.5F * guess) * (1.0F - x * guess * guess);
        for (int lane = 0; lane < W; ++lane) guess[lane] = 1 / __builtin_sqrtf(x[lane]);
        return guess;
    }

    /// Transposes W x W values, whose real and imaginary parts lie alternately.
    PTYCHO_INLINE static void transpose(const Value* from, Value* to) {
        transpose_part<&Value::re>(from, to);
        transpose_part<&Value::im>(from, to);
    }

private:
    /// The low or the high blocks of B lanes of both, alternately.
    template <int B, bool High, int... L>
    PTYCHO_INLINE static Real blocks(Real a, Real b, std::integer_sequence<int, L...> /*lanes*/) {
#ifdef __clang__
        return __builtin_shufflevector(a, b, (((L & B) != 0 ? W + L - B : L) + (High ? B : 0))...);
#else
        return __builtin_shuffle(a, b, Index{(((L & B) != 0 ? W + L - B : L) + (High ? B : 0))...});
#endif
    }

    struct Row {
        Real values;
    };

    template <int B>
    PTYCHO_INLINE static void swap_blocks(std::array<Row, W>& rows) {
#pragma GCC unroll 16
        for (int i = 0; i < W; ++i) {
            if ((i & B) != 0) continue;
            const Real a = rows[i].values;
            const Real b = rows[i + B].values;
            rows[i].values = blocks<B, false>(a, b, std::make_integer_sequence<int, W>{});
            rows[i + B].values = blocks<B, true>(a, b, std::make_integer_sequence<int, W>{});
        }
        if constexpr (B > 1) swap_blocks<B / 2>(rows);
    }

    template <auto Part>
    PTYCHO_INLINE static void transpose_part(const Value* from, Value* to) {
        std::array<Row, W> rows;
#pragma GCC unroll 16
        for (int i = 0; i < W; ++i) rows[i].values = from[i].*Part;
        swap_blocks<W / 2>(rows);
#pragma GCC unroll 16
        for (int i = 0; i < W; ++i) to[i].*Part = rows[i].values;
    }
};

}  // namespace ptycho::cpu::fused
