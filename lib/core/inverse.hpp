#pragma once

#include "core/array.hpp"

namespace ptycho {

/// The inverse of a small matrix that is symmetric and positive definite, so that no pivot needs choosing.
inline Image<double> inverse(Image<double> matrix) {
    const int n = matrix.shape.rows;
    for (int k = 0; k < n; ++k) {
        const double pivot = 1 / matrix(k, k);
        matrix(k, k) = 1;
        for (int c = 0; c < n; ++c) matrix(k, c) *= pivot;
        for (int r = 0; r < n; ++r) {
            if (r == k) continue;
            const double factor = matrix(r, k);
            matrix(r, k) = 0;
            for (int c = 0; c < n; ++c) matrix(r, c) -= factor * matrix(k, c);
        }
    }
    return matrix;
}

}  // namespace ptycho
