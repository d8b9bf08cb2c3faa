#include "model/slices.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ptycho {

Image<Complex> first_slice(Image<Complex> product, const Downstream& downstream) {
    for (const Image<Complex>& slice : downstream)
        for (std::size_t i = 0; i < slice.values.size(); ++i)
            product.values[i] *= std::conj(slice.values[i]) / (std::norm(slice.values[i]) + 1e-20F);
    return product;
}

Image<Complex> stacked(Image<Complex> product, const Downstream& downstream) {
    Image<Complex> all = first_slice(std::move(product), downstream);
    for (const Image<Complex>& slice : downstream) {
        all.values.insert(all.values.end(), slice.values.begin(), slice.values.end());
        all.shape.rows += slice.shape.rows;
    }
    return all;
}

Downstream unstack(Image<Complex>& object, int slices) {
    const Shape shape{object.shape.rows / slices, object.shape.columns};
    Downstream downstream;
    for (int s = 1; s < slices; ++s) downstream.push_back(cropped(object, {s * shape.rows, 0, shape}));
    object.shape = shape;
    object.values.resize(shape.size());
    for (const Image<Complex>& slice : downstream)
        std::ranges::transform(object.values, slice.values, object.values.begin(), std::multiplies{});
    return downstream;
}

Downstream equal_slices(Image<Complex> product, int slices) {
    const float share = 1 / static_cast<float>(slices);
    for (Complex& value : product.values)
        value = std::polar(std::pow(std::abs(value), share), std::sin(std::arg(value)) * share);
    return {static_cast<std::size_t>(slices - 1), product};
}

}  // namespace ptycho
