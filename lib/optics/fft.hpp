#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#include "core/array.hpp"

struct fftwf_plan_s;

namespace ptycho {

/// Aligns to a cache line, which is enough for any of FFTW's vector code.
template <class T>
struct AlignedAllocator {
    using value_type = T;
    static constexpr std::align_val_t alignment{64};

    AlignedAllocator() = default;
    template <class U>
    explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
    T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), alignment)); }
    void deallocate(T* values, std::size_t /*count*/) { ::operator delete(values, alignment); }
    bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

/// In-place two-dimensional FFTs by FFTW, with no scaling, on planes whose rows are padded.
class Fft {
public:
    explicit Fft(Shape shape);

    /// The shape in memory. A plane is an AlignedVector of this size, or one of several in such a vector.
    static Shape padded(Shape shape);

    void forward(Complex* plane) const;
    void inverse(Complex* plane) const;

private:
    using Plan = std::unique_ptr<fftwf_plan_s, void (*)(fftwf_plan_s*)>;
    static Plan plan(Shape shape, int sign);

    Plan forward_;
    Plan inverse_;
};

/// Unitary transforms, with zero frequency at [0, 0].
Image<Complex> fft(const Image<Complex>& image);
Image<Complex> ifft(const Image<Complex>& spectrum);

}  // namespace ptycho
