#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/array.hpp"
#include "io/dataset.hpp"
#include "io/file.hpp"

namespace ptycho {

/// A probe or an object in a .npy file, or in another program's HDF5 file. Failures are InputErrors.
class ForeignArray {
public:
    /// `what` is "probe" or "object". Without a `dataset`, it is the only complex array that is named like that.
    ForeignArray(const std::filesystem::path& path, const std::string& dataset, const std::string& what);

    [[nodiscard]] std::string where() const { return array_.where(); }
    /// If the file states it as PyNX, PtyPy or Ptychodus do.
    [[nodiscard]] std::optional<Point> pixel_m() const;
    /// PyNX stores them from the bottom up.
    [[nodiscard]] bool reverses_rows() const { return reverses_rows_; }
    /// The planes along the axis before the last two.
    [[nodiscard]] Probe probe() const;

    /// These three are as StoredResult has them. The planes are slices, and the object is their product.
    [[nodiscard]] Shape object_shape() const;
    [[nodiscard]] Image<Complex> object(Region region) const;
    [[nodiscard]] static Image<float> illumination(Region region) { return Image<float>(region.shape, 1); }

private:
    [[nodiscard]] std::size_t planes() const { return array_.shape().size() > 2 ? array_.shape().end()[-3] : 1; }
    [[nodiscard]] Image<Complex> plane(Region region, std::size_t index) const;

    h5::File file_;
    h5::Dataset array_;
    bool reverses_rows_ = false;
};

/// Whether a start is to be read as a ForeignArray, and not as a StoredResult.
bool is_foreign(const std::filesystem::path& path, const std::string& dataset);

}  // namespace ptycho
