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
    /// If not, the exit waves are neither read nor written, and there can be no reflection.
    /// If so, a thick object counts as its first slice alone.
    bool stores = true;
    /// Without `stores`: whether the same pass finds the sums of the probe, its shapes and their weights.
    bool corrects_probe = false;
    /// If positive, it is the f of Field::background_sums, which are then found.
    float background_floor = 0;
};

/// What a frame was taken with, and counts for.
struct Exposure {
    float flux = 1;
    float say = 1;  ///< the factor on its term of every sum over the frames: its flux, or 0 to leave it out
};

/// Sums over a frame's pixels, with r the factor by which Pi scales each.
struct FrameFit {
    float residual = 0;  ///< (sqrt(I) - amplitude)^2
    float gain = 0;      ///< (r - 1) S
    float power = 0;     ///< S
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

/// The normal equations of the move of one window that best explains e_j. With the slopes s = P_j dO_j
/// along both axes, from central differences within the window, they hold Re <s, e_j> and Re <s, s>.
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
/// all the frames. The state stays in the back end's memory. O_j and P_j are those of the ForwardModel. Every sum over
/// j is weighted by the frames' say. Transforms are unitary. The same calls give the same bits, whatever the thread
/// count.
///
/// With a coupling in the layout, the sums over j and the peak cover all ranks' frames. update_exit_waves takes the
/// border's frames, sends the border's sums, takes the other frames, and adds what it receives. update_object asks for
/// the largest peak. update_probe adds up one array: H - P U as [mode][row][column] complex values, then W before
/// any 3 x 3 step. The residuals, and the fields that are found, but for the illumination, stay the rank's own.
class Stages {
public:
    explicit Stages(const ProblemSize& size) : size_(size) {}
    virtual ~Stages() = default;

    [[nodiscard]] const ProblemSize& size() const { return size_; }

    /// Stores sqrt(counts) for the frames from `first` on, as [frame][row][column] with zero frequency at [0, 0].
    /// A negative value marks a pixel that was not measured. The copy does not wait for other Stages' work.
    virtual void set_amplitudes(std::size_t first, std::span<const float> amplitudes) = 0;
    /// These copy a field's floats from `first` on, and wait for the device. A field that is found cannot be written.
    /// Exit waves go in whole planes of one frame and mode, and only after a reset.
    virtual void write(Field field, std::size_t first, std::span<const float> values) = 0;
    virtual void read(Field field, std::size_t first, std::span<float> values) = 0;
    /// Zeroes the momentum and the exit waves, so the next update of them should have no reflection. They take no
    /// memory before the first call, so one subset's frames can be stored while another is solved.
    /// Until they are asked for, no update may store them.
    virtual void reset(bool with_exit_waves) = 0;
    /// Each corner must stay within the model's margin of the layout's. A remainder may exceed half a pixel.
    virtual void move_windows(std::span<const Window> windows) = 0;

    /// With w = P_j O_j - reflection (psi_j - P_j O_j), the correction is e_j = relaxation (Pi(w) - w), and the new
    /// psi_j is P_j O_j + e_j.
    /// Pi scales each measured pixel of the spectrum, of intensity I and counts n, by sqrt(n / I). With a Poisson
    /// floor f it scales by 1 + min((n - I) / (2 (I + f)), sqrt(n / I)), whose second term tames a poor model.
    virtual void update_exit_waves(WaveUpdate update) = 0;
    /// O += sum_j conj(P_j) e_j / (sum_j |P_j|^2 + i), each term at its window and summed over the modes, where i is
    /// object_inertia times the peak of the lower sum; then bounded. Must directly follow update_exit_waves.
    /// Of S slices each takes 1 / S of that, with its own P_j, and e_j as it comes back to it. W and U are of the
    /// first, U times S.
    virtual void update_object(const Constraints& constraints) = 0;
    /// P += (H - P U) / W, with W = sum_j |O_j|^2; then cut to its support. With sub-pixel shifts, W is the largest
    /// such sum among a pixel's 3 x 3 neighbours, as the shifts mix them.
    /// From stored exit waves, H = sum_j unshift(conj(O_j) (psi_j - P_j O_j)) and U = 0.
    /// After an update that `corrects_probe`, it must directly follow update_object. H = sum_j unshift(conj(O_j) e_j)
    /// is then of the object before, and U = sum_j conj(O_j) (O_j - O_j before) takes out what the object has
    /// corrected. Without U both would correct the same error, which momentum makes diverge.
    virtual void update_probe(const Constraints& constraints) = 0;
    /// x += momentum (x - x at the last call), for object and probe. A reset counts as a call.
    virtual void extrapolate(float momentum) = 0;

    /// For each update of the exit waves since the last call, the sum of the frames' residuals.
    /// Waits for the device, so the solver asks only now and then.
    [[nodiscard]] virtual std::vector<double> take_residuals() = 0;

    /// Writes object and probe, and resets.
    void set_estimate(const Estimate& estimate, bool with_exit_waves = true);
    [[nodiscard]] Estimate estimate();
    [[nodiscard]] Image<float> illumination();
    /// A whole field, as values of some floats each.
    template <class Value>
    [[nodiscard]] std::vector<Value> read_all(Field field) {
        std::vector<Value> values(describe(field, size_).floats * sizeof(float) / sizeof(Value));
        read(field, 0, as_floats(values));
        return values;
    }

private:
    ProblemSize size_;
};

/// The same Stages, which now assert that each call keeps to the terms above. Every back end hands out such.
std::unique_ptr<Stages> checked(const Layout& layout, std::unique_ptr<Stages> stages);

}  // namespace ptycho
