#pragma once

#include <span>
#include <vector>

#include "core/archive.hpp"
#include "model/beam.hpp"
#include "model/stages.hpp"

namespace ptycho {

/// The flux, background and varying probe of one solve's frames, as they are fitted. The Stages find the sums, and the
/// steps are taken here. They are short, as each unknown explains some of the same error as object and probe do.
class BeamFit {
public:
    /// What `start` lacks begins as a steady beam. The frames `left_out` have no say in what all frames share, but
    /// their own values are fitted.
    BeamFit(const Layout& layout, std::span<const std::uint32_t> frames, const Probe& probe, Beam start,
            std::span<const std::uint32_t> left_out = {});

    /// Gives the Stages the values as they stand.
    void write(Stages& stages) const;

    /// After an update that stored no exit waves, and that found the sums of the probe if `with_shapes`.
    /// With `centred`, the weights keep a mean of 0, as the probe takes up that.
    void step(Stages& stages, bool with_shapes, bool centred);

    /// x += momentum (x - x at the last call).
    void extrapolate(float momentum);
    void propagate_shapes(Point area_px2);

    [[nodiscard]] const Beam& beam() const { return now_; }

    friend void transfer(Archive& archive, BeamFit& fit) { archive("now", fit.now_)("before", fit.before_); }

private:
    void step_flux(std::span<const FrameFit> fits);
    void step_background(Stages& stages);
    void step_shapes(Stages& stages, std::span<const FrameFit> fits, bool centred);
    void remove_scan_pattern();
    [[nodiscard]] double say(std::size_t frame) const;

    /// Over all ranks of a coupled solve.
    template <class T>
    void add_up(std::span<T> values) const {
        if (coupling_ != nullptr) coupling_->add_up(values);
    }

    Coupling* coupling_;
    std::vector<Point> corners_px_;
    FrameList frames_;
    std::vector<bool> left_out_;
    Beam now_;
    Beam before_;
};

}  // namespace ptycho
