#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "core/array.hpp"
#include "io/stored_result.hpp"
#include "model/tile.hpp"
#include "optics/flat_phase.hpp"
#include "optics/resample.hpp"

namespace ptycho {

/// One result as a page of a stack. It is read a band at a time, and its file is open only meanwhile.
class View {
public:
    /// The stack's pixel [0, 0] is that of the `first` view's object, or of this one's own.
    View(std::filesystem::path file, std::optional<std::size_t> slice, const View* first);

    /// Moves it by what makes it most like the view before it.
    void align_with(const View& earlier);
    /// Looks for it in the whole `field`, unless `given` says where it is.
    void find_empty_space(Region field, std::optional<Region> given);

    using BandSink = std::function<void(int row, Image<float> amplitude, Image<float> phase)>;
    /// The amplitude is multiplied by `factor`. Pixels that are not well lit are NaN.
    void for_each_band(Region field, double factor, const BandSink& sink) const;

    [[nodiscard]] const std::filesystem::path& file() const { return file_; }
    /// What is well lit, in the stack's pixels.
    [[nodiscard]] Region lit() const;
    [[nodiscard]] Point pixel_m() const { return pixel_m_; }
    [[nodiscard]] Point shift_px() const { return shift_px_; }
    [[nodiscard]] const EmptySpace& empty_space() const { return empty_; }

    double energy_ev = 0;
    std::optional<double> angle_deg;
    double probe_norm = 1;  ///< the root of its photons

private:
    void find_lit(const StoredResult& result);
    [[nodiscard]] Patch read(Region region) const;
    void for_each_unwrapped(
        Region field, const std::function<void(const Patch&, const Image<float>& phase, int first_row)>& visit) const;

    std::filesystem::path file_;
    std::optional<std::size_t> slice_;
    Point pixel_m_;
    Point origin_m_;
    float least_light_ = 0;
    Region own_lit_;
    Regridding grid_{{}, {1, 1}};
    Point shift_px_;
    EmptySpace empty_;
};

}  // namespace ptycho
