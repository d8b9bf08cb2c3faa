#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "model/fields.hpp"

namespace ptycho {

struct Estimate {
    Image<Complex> object;
    Probe probe;
};

/// The share of the peak illumination that holds the object to its last value, so its barely lit rim stays finite.
inline constexpr float object_inertia = 1e-3F;

/// How the exit waves are updated. As it stands, it is alternating projection.
struct WaveUpdate {
    float reflection = 0;  ///< 1 for the Difference Map
    float relaxation = 1;  ///< RAAR's beta (Luke, Inverse Problems 21, 37, 2005)
    /// If positive, Pi is a gradient step on the Poisson likelihood of the counts plus this many photons.
    float poisson_floor = 0;
    bool fit_shifts = false;
};

/// What is known of object and probe beforehand. As it stands, nothing.
struct Constraints {
    float least_amplitude = 0;
    float most_amplitude = std::numeric_limits<float>::max();
    /// The inverse half-axes, in 1 / pixel, of the ellipse about [rows / 2, columns / 2] that holds the probe.
    float support_per_row = 0;
    float support_per_column = 0;

    [[nodiscard]] bool bounds_object() const {
        return least_amplitude > 0 || most_amplitude < Constraints{}.most_amplitude;
    }
    /// The nearest value within the bounds.
    [[nodiscard]] Complex bounded(Complex value) const {
        const float amplitude = std::sqrt(std::norm(value));
        return amplitude > 0 ? value * (std::clamp(amplitude, least_amplitude, most_amplitude) / amplitude)
                             : least_amplitude;
    }
    [[nodiscard]] bool supports(Shape frame, int row, int column) const {
        const int down = row - frame.rows / 2;
        const int across = column - frame.columns / 2;
        const float y = static_cast<float>(down) * support_per_row;
        const float x = static_cast<float>(across) * support_per_column;
        return y * y + x * x <= 1.0001F;  // so that rounding does not decide about a pixel on the rim
    }
};

/// The normal equations of the move of one window that best explains psi_j - P_j O_j. With the slopes s = P_j dO_j
/// along both axes, from central differences within the window, they hold Re <s, psi_j - P_j O_j> and Re <s, s>.
/// Moving the probe would explain it as well, but its slopes mostly change phases that the detector does not see.
struct ShiftFit {
    float row = 0;
    float column = 0;
    float row_row = 0;
    float row_column = 0;
    float column_column = 0;

    ShiftFit& operator+=(const ShiftFit& other) {
        return *this = {row + other.row, column + other.column, row_row + other.row_row, row_column + other.row_column,
                        column_column + other.column_column};
    }
};

/// The Difference Map (Thibault et al., Science 321, 379, 2008) over one subset's frames j, in steps that each cover
/// all the frames. The state stays in the back end's memory. O_j is the object in window j and P_j the probe, shifted
/// by the window's remainder. Transforms are unitary. The same calls give the same bits, whatever the thread count.
///
/// With a coupling in the layout, the sums over j and the peak cover all ranks' frames. update_exit_waves takes the
/// border's frames, sends the border's sums, takes the other frames, and adds what it receives. update_object asks for
/// the largest peak. update_probe adds up one array: the upper sum as [mode][row][column] complex values, then W before
/// any 3 x 3 step. That upper sum is of conj(O_j) psi_j or, with sub-pixel shifts, the correction times the frame's
/// pixels. Residuals and fits stay the rank's own.
class Stages {
public:
    explicit Stages(const ProblemSize& size) : size_(size) {}
    virtual ~Stages() = default;

    [[nodiscard]] const ProblemSize& size() const { return size_; }

    /// Stores sqrt(counts) for the frames from `first` on, as [frame][row][column] with zero frequency at [0, 0].
    /// A negative value marks a pixel that was not measured. The copy does not wait for other Stages' work.
    virtual void set_amplitudes(std::size_t first, std::span<const float> amplitudes) = 0;
    /// These copy a field's floats from `first` on, and wait for the device. Only a saved field can be written. Exit
    /// waves go in whole planes of one frame and mode, and only after a reset.
    virtual void write(Field field, std::size_t first, std::span<const float> values) = 0;
    virtual void read(Field field, std::size_t first, std::span<float> values) = 0;
    /// Zeroes the momentum and the exit waves, so the next update of them should have no reflection. They take no
    /// memory before the first call, so one subset's frames can be stored while another is solved.
    virtual void reset() = 0;
    /// Each corner must stay within the model's margin of the layout's. A remainder may exceed half a pixel.
    virtual void move_windows(std::span<const Window> windows) = 0;

    /// With d = reflection (psi_j - P_j O_j): psi_j = relaxation (d + Pi(P_j O_j - d)) + (1 - relaxation) P_j O_j.
    /// Pi scales each measured pixel of the spectrum, of intensity I and counts n, by sqrt(n / I). With a Poisson
    /// floor f it scales by 1 + min((n - I) / (2 (I + f)), sqrt(n / I)), whose second term tames a poor model.
    virtual void update_exit_waves(WaveUpdate update) = 0;
    /// O = (sum_j conj(P_j) psi_j + e O) / (sum_j |P_j|^2 + e), each term at its window and summed over the modes,
    /// where e is object_inertia times the peak of the lower sum; then bounded. Must directly follow
    /// update_exit_waves.
    virtual void update_object(const Constraints& constraints) = 0;
    /// P += sum_j unshift(conj(O_j) (psi_j - P_j O_j)) / W, with W = sum_j |O_j|^2; then cut to its support. With
    /// sub-pixel shifts, W is the largest such sum among a pixel's 3 x 3 neighbours, as the shifts mix them.
    virtual void update_probe(const Constraints& constraints) = 0;
    /// x += momentum (x - x at the last call), for object and probe. A reset counts as a call.
    virtual void extrapolate(float momentum) = 0;

    /// For each update of the exit waves since the last call, sum (|F(P_j O_j - d)| - amplitude)^2 over the measured
    /// pixels. Waits for the device, so the solver asks only now and then.
    [[nodiscard]] virtual std::vector<double> take_residuals() = 0;

    /// Writes object and probe, and resets.
    void set_estimate(const Estimate& estimate);
    [[nodiscard]] Estimate estimate();
    [[nodiscard]] Image<float> illumination();
    [[nodiscard]] std::vector<ShiftFit> shift_fits();

private:
    ProblemSize size_;
};

/// The same Stages, which now assert that each call keeps to the terms above. Every back end hands out such.
std::unique_ptr<Stages> checked(const Layout& layout, std::unique_ptr<Stages> stages);

}  // namespace ptycho
