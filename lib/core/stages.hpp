#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/array.hpp"

namespace ptycho {

struct Model {
    Image<Complex> object;
    Probe probe;
};

/// The share of the peak illumination that holds the object to its last value, so its barely lit rim stays finite.
inline constexpr float object_inertia = 1e-3F;

/// The Difference Map (Thibault et al., Science 321, 379, 2008) over one subset's frames j, in steps that each cover
/// all the frames. The state stays in the back end's memory. O_j is the object in window j and P_j the probe, shifted
/// by the window's remainder. Transforms are unitary. The same calls give the same bits, whatever the thread count.
class Stages {
public:
    virtual ~Stages() = default;

    /// Stores sqrt(counts) for the frames from `first` on, as [frame][row][column] with zero frequency at [0, 0].
    /// A negative value marks a pixel that was not measured.
    virtual void set_amplitudes(std::size_t first, std::span<const float> amplitudes) = 0;
    /// Also zeroes the exit waves, so the next update of them should have no reflection.
    virtual void set_model(const Model& model) = 0;

    /// With d = reflection (psi_j - P_j O_j): psi_j = d + Pi(P_j O_j - d), where Pi imposes the measured Fourier
    /// moduli. A reflection of 1 is the Difference Map and 0 is alternating projection.
    virtual void update_exit_waves(float reflection) = 0;
    /// O = (sum_j conj(P_j) psi_j + e O) / (sum_j |P_j|^2 + e), each term at its window and summed over the modes,
    /// where e is object_inertia times the peak of the lower sum. Must directly follow update_exit_waves.
    virtual void update_object() = 0;
    /// P += sum_j unshift(conj(O_j) (psi_j - P_j O_j)) / W, with W = sum_j |O_j|^2. With sub-pixel shifts, W is the
    /// largest such sum among a pixel's 3 x 3 neighbours, as the shifts mix them.
    virtual void update_probe() = 0;
    /// x += momentum (x - x at the last call), for object and probe. set_model counts as a call.
    virtual void extrapolate(float momentum) = 0;

    /// For each update of the exit waves since the last call, sum (|F(P_j O_j - d)| - amplitude)^2 over the measured
    /// pixels. Waits for the device, so the solver asks only now and then.
    [[nodiscard]] virtual std::vector<double> take_residuals() = 0;
    [[nodiscard]] virtual Model model() = 0;
    /// sum_j |P_j|^2 on the object's grid, as of the last update of the exit waves.
    [[nodiscard]] virtual Image<float> illumination() = 0;
};

}  // namespace ptycho
