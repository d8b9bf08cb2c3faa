#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ptycho {

using Complex = std::complex<float>;
/// Frame numbers, counted from 0.
using FrameList = std::vector<std::uint32_t>;

struct Shape {
    int rows = 0;
    int columns = 0;

    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(rows) * columns; }
    [[nodiscard]] std::size_t index(int row, int column) const {
        return static_cast<std::size_t>(row) * columns + column;
    }
    bool operator==(const Shape&) const = default;
};

/// A place, a step or a size along the two axes of an image.
struct Point {
    double row = 0;
    double column = 0;

    Point operator+(Point other) const { return {row + other.row, column + other.column}; }
    Point operator-(Point other) const { return {row - other.row, column - other.column}; }
    Point operator*(double factor) const { return {row * factor, column * factor}; }
    [[nodiscard]] double dot(Point other) const { return row * other.row + column * other.column; }
    [[nodiscard]] double squared() const { return dot(*this); }
    bool operator==(const Point&) const = default;
};

struct Interval {
    double least = 0;
    double most = 0;
};

/// A rectangle of pixels within a larger image.
struct Region {
    int row = 0;
    int column = 0;
    Shape shape;

    [[nodiscard]] int end_row() const { return row + shape.rows; }
    [[nodiscard]] int end_column() const { return column + shape.columns; }
    bool operator==(const Region&) const = default;
};

/// Values in [row][column] order.
template <class T>
struct Image {
    Shape shape;
    std::vector<T> values;

    Image() = default;
    explicit Image(Shape size, T fill = T{}) : shape(size), values(size.size(), fill) {}

    T& operator()(int row, int column) { return values[shape.index(row, column)]; }
    const T& operator()(int row, int column) const { return values[shape.index(row, column)]; }
};

/// One image per mutually incoherent mode.
using Probe = std::vector<Image<Complex>>;

/// Calls visit(row, column) for every pixel, row by row.
template <class Visit>
void for_each_pixel(Shape shape, Visit&& visit) {
    for (int row = 0; row < shape.rows; ++row)
        for (int column = 0; column < shape.columns; ++column) visit(row, column);
}

template <class T>
Image<T> cropped(const Image<T>& image, Region region) {
    Image<T> part(region.shape);
    for_each_pixel(region.shape, [&](int r, int c) { part(r, c) = image(region.row + r, region.column + c); });
    return part;
}

/// The signed frequency, in cycles per pixel, of bin k of an n-point FFT.
inline double frequency(int k, int n) { return static_cast<double>(2 * k < n ? k : k - n) / n; }

template <class T>
constexpr T divide_up(T amount, T portion) {
    return (amount + portion - 1) / portion;
}

}  // namespace ptycho
