#include "frc/lit_region.hpp"

#include <algorithm>

namespace ptycho::frc {
namespace {

/// Running sums along the rows, transposed, so that two calls sum over a box.
Image<float> summed_and_transposed(const Image<float>& image, int reach) {
    const auto [rows, columns] = image.shape;
    Image<float> sums({columns, rows});
    std::vector<double> before(columns + 1);
    for (int r = 0; r < rows; ++r) {
        for (int c = 0; c < columns; ++c) before[c + 1] = before[c] + image(r, c);
        for (int c = 0; c < columns; ++c)
            sums(c, r) = static_cast<float>(before[std::min(c + reach + 1, columns)] - before[std::max(c - reach, 0)]);
    }
    return sums;
}

/// The largest rectangle under bars that stand on `last_row`. The last bar must have no height.
Region largest_under(const std::vector<int>& heights, int last_row) {
    Region best;
    std::vector<int> rising;
    for (int c = 0; c < std::ssize(heights); ++c) {
        while (!rising.empty() && heights[rising.back()] >= heights[c]) {
            const int height = heights[rising.back()];
            rising.pop_back();
            const int left = rising.empty() ? 0 : rising.back() + 1;
            const Region found{last_row + 1 - height, left, {height, c - left}};
            if (found.shape.size() > best.shape.size()) best = found;
        }
        rising.push_back(c);
    }
    return best;
}

}  // namespace

Mask well_lit(const Image<float>& illumination, Shape reach) {
    const auto light = summed_and_transposed(summed_and_transposed(illumination, reach.columns), reach.rows);
    // The mean that is weighted by the light itself does not depend on how much dark margin there is.
    double sum = 0;
    double squares = 0;
    for (const double value : light.values) {
        sum += value;
        squares += value * value;
    }
    Mask mask(light.shape);
    std::ranges::transform(light.values, mask.values.begin(), [&](double value) { return 3 * value * sum > squares; });
    return mask;
}

Region common_rectangle(const Mask& a, const Mask& b, int row, int column) {
    Region best;
    std::vector<int> heights(a.shape.columns + 1);
    for (int r = std::max(row, 0); r < std::min(a.shape.rows, row + b.shape.rows); ++r) {
        for (int c = std::max(column, 0); c < std::min(a.shape.columns, column + b.shape.columns); ++c)
            heights[c] = a(r, c) != 0 && b(r - row, c - column) != 0 ? heights[c] + 1 : 0;
        if (const Region found = largest_under(heights, r); found.shape.size() > best.shape.size()) best = found;
    }
    return best;
}

}  // namespace ptycho::frc
