#include "verify/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace ptycho::reference {
namespace {

using Value = std::complex<double>;
using Plane = Image<Value>;
using Modes = std::vector<Plane>;

Value turn(double cycles) { return std::polar(1.0, 2 * std::numbers::pi * cycles); }

/// The unitary transform from its definition, along the rows. The result is transposed.
Plane transform_rows(const Plane& in, int sign) {
    const int n = in.shape.columns;
    std::vector<Value> roots(n);
    for (int k = 0; k < n; ++k) roots[k] = turn(1.0 * sign * k / n) / std::sqrt(n);
    Plane out({n, in.shape.rows});
    for_each_pixel(out.shape, [&](int k, int r) {
        double real = 0;
        double imaginary = 0;
        for (int c = 0, power = 0; c < n; ++c, power += power + k < n ? k : k - n) {  // power = k c mod n
            const Value& value = in(r, c);
            real += value.real() * roots[power].real() - value.imag() * roots[power].imag();
            imaginary += value.real() * roots[power].imag() + value.imag() * roots[power].real();
        }
        out(k, r) = {real, imaginary};
    });
    return out;
}

Plane transform(const Plane& in, int sign) { return transform_rows(transform_rows(in, sign), sign); }

Plane shift(const Plane& in, double rows, double columns) {
    const auto cycles = [](int k, int n) { return (k < (n + 1) / 2 ? k : k - n) / static_cast<double>(n); };
    Plane spectrum = transform(in, -1);
    for_each_pixel(in.shape, [&](int r, int c) {
        spectrum(r, c) *= turn(-rows * cycles(r, in.shape.rows) - columns * cycles(c, in.shape.columns));
    });
    return transform(spectrum, 1);
}

class Reference final : public Stages {
public:
    explicit Reference(const Layout& layout)
        : Stages(layout.size()),
          layout_(layout),
          frame_(layout.model.frame),
          amplitudes_(layout.windows.size() * frame_.size()),
          object_(layout.object.shape),
          probe_(layout.model.modes, Plane(frame_)),
          illumination_(object_.shape),
          fits_(layout.windows.size()) {}

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        std::ranges::copy(amplitudes, &amplitudes_[first * frame_.size()]);
    }

    void write(Field field, std::size_t first, std::span<const float> values) override {
        for (const float value : values) part(field, first++) = value;
    }

    void read(Field field, std::size_t first, std::span<float> values) override {
        for (float& value : values) value = static_cast<float>(part(field, first++));
    }

    void reset() override {
        last_object_ = object_;
        last_probe_ = probe_;
        psi_.assign(layout_.windows.size(), Modes(probe_.size(), Plane(frame_)));
    }

    void move_windows(std::span<const Window> windows) override {
        layout_.windows.assign(windows.begin(), windows.end());
    }

    void update_exit_waves(WaveUpdate update) override {
        residuals_.push_back(0);
        illumination_ = Image<double>(object_.shape);
        for (std::size_t j = 0; j < psi_.size(); ++j) {
            const Window& at = layout_.windows[j];
            const Modes probe = probe_at(at);
            Modes waves = probe;
            const auto modelled = [&](std::size_t m, int r, int c) {
                return probe[m](r, c) * object_(at.row + r, at.column + c);
            };
            for_each_value([&](std::size_t m, int r, int c) {
                illumination_(at.row + r, at.column + c) += std::norm(probe[m](r, c));
                psi_[j][m](r, c) = double{update.reflection} * (psi_[j][m](r, c) - modelled(m, r, c));
                waves[m](r, c) = modelled(m, r, c) - psi_[j][m](r, c);
            });
            project(waves, &amplitudes_[j * frame_.size()], update.poisson_floor);
            const double beta = update.relaxation;
            for_each_value([&](std::size_t m, int r, int c) {
                psi_[j][m](r, c) = beta * (psi_[j][m](r, c) + waves[m](r, c)) + (1 - beta) * modelled(m, r, c);
            });
            if (update.fit_shifts) fits_[j] = fit_shift(at, probe, psi_[j]);
        }
    }

    void update_object(const Constraints& constraints) override {
        Plane sum(object_.shape);
        for (std::size_t j = 0; j < psi_.size(); ++j) {
            const Window& at = layout_.windows[j];
            const Modes probe = probe_at(at);
            for_each_value([&](std::size_t m, int r, int c) {
                sum(at.row + r, at.column + c) += std::conj(probe[m](r, c)) * psi_[j][m](r, c);
            });
        }
        const double inertia = 1e-3 * std::ranges::max(illumination_.values);
        for_each_pixel(object_.shape, [&](int r, int c) {
            object_(r, c) = (sum(r, c) + inertia * object_(r, c)) / (illumination_(r, c) + inertia);
            const double amplitude =
                std::clamp<double>(std::abs(object_(r, c)), constraints.least_amplitude, constraints.most_amplitude);
            object_(r, c) = std::polar(amplitude, std::arg(object_(r, c)));
        });
    }

    void update_probe(const Constraints& constraints) override {
        Modes sum(probe_.size(), Plane(frame_));
        Image<double> weight(frame_);
        for (std::size_t j = 0; j < psi_.size(); ++j) {
            const Window& at = layout_.windows[j];
            Modes terms = probe_at(at);
            for_each_value([&](std::size_t m, int r, int c) {
                const Value sample = object_(at.row + r, at.column + c);
                terms[m](r, c) = std::conj(sample) * (psi_[j][m](r, c) - terms[m](r, c) * sample);
                if (m == 0) weight(r, c) += std::norm(sample);
            });
            terms = moved(terms, at, -1);
            for_each_value([&](std::size_t m, int r, int c) { sum[m](r, c) += terms[m](r, c); });
        }
        const int reach = layout_.model.subpixel ? 1 : 0;
        for_each_value([&](std::size_t m, int r, int c) {
            double most = 0;
            for_each_pixel({2 * reach + 1, 2 * reach + 1}, [&](int y, int x) {
                most = std::max(most, weight(std::clamp(r + y - reach, 0, frame_.rows - 1),
                                             std::clamp(c + x - reach, 0, frame_.columns - 1)));
            });
            if (most > 0) probe_[m](r, c) += sum[m](r, c) / most;
            const Shape centre{frame_.rows / 2, frame_.columns / 2};
            if (std::hypot(1.0 * (r - centre.rows) * constraints.support_per_row,
                           1.0 * (c - centre.columns) * constraints.support_per_column) > 1.00005)
                probe_[m](r, c) = 0;
        });
    }

    void extrapolate(float momentum) override {
        const auto push = [&](Plane& now, Plane& last) {
            const Plane before = std::exchange(last, now);
            for_each_pixel(now.shape,
                           [&](int r, int c) { now(r, c) += double{momentum} * (now(r, c) - before(r, c)); });
        };
        push(object_, last_object_);
        for (std::size_t m = 0; m < probe_.size(); ++m) push(probe_[m], last_probe_[m]);
    }

    std::vector<double> take_residuals() override { return std::exchange(residuals_, {}); }

private:
    using Fit = std::array<double, 5>;

    /// Number i of a field.
    double& part(Field field, std::size_t i) {
        const auto of = [&](Plane& plane) -> double& {
            return reinterpret_cast<double*>(plane.values.data())[i % (2 * plane.values.size())];
        };
        const std::size_t plane = i / (2 * frame_.size());
        if (field == Field::object || field == Field::last_object)
            return of(field == Field::object ? object_ : last_object_);
        if (field == Field::probe || field == Field::last_probe)
            return of((field == Field::probe ? probe_ : last_probe_)[plane]);
        if (field == Field::exit_waves) return of(psi_[plane / probe_.size()][plane % probe_.size()]);
        return field == Field::illumination ? illumination_.values[i] : fits_[i / 5][i % 5];
    }

    template <class Visit>
    void for_each_value(Visit visit) const {
        for (std::size_t m = 0; m < probe_.size(); ++m) for_each_pixel(frame_, [&](int r, int c) { visit(m, r, c); });
    }

    [[nodiscard]] Modes moved(Modes modes, const Window& at, double sign) const {
        if (layout_.model.subpixel)
            for (Plane& mode : modes) mode = shift(mode, sign * at.shift_row, sign * at.shift_column);
        return modes;
    }

    [[nodiscard]] Modes probe_at(const Window& at) const { return moved(probe_, at, 1); }

    [[nodiscard]] Fit fit_shift(const Window& at, const Modes& probe, const Modes& psi) const {
        Fit sums{};
        for_each_value([&](std::size_t m, int r, int c) {
            if (r == 0 || c == 0 || r == frame_.rows - 1 || c == frame_.columns - 1) return;
            const auto wave = [&](int y, int x) { return probe[m](r, c) * object_(at.row + r + y, at.column + c + x); };
            const Value down = (wave(1, 0) - wave(-1, 0)) / 2.0;
            const Value across = (wave(0, 1) - wave(0, -1)) / 2.0;
            const Value error = psi[m](r, c) - wave(0, 0);
            const std::array terms{std::conj(down) * error, std::conj(across) * error, std::conj(down) * down,
                                   std::conj(down) * across, std::conj(across) * across};
            for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += terms[k].real();
        });
        return sums;
    }

    void project(Modes& waves, const float* amplitudes, double floor) {
        for (Plane& wave : waves) wave = transform(wave, -1);
        for (std::size_t i = 0; i < frame_.size(); ++i) {
            if (amplitudes[i] < 0) continue;
            double power = 0;
            for (const Plane& wave : waves) power += std::norm(wave.values[i]);
            residuals_.back() += std::pow(std::sqrt(power) - amplitudes[i], 2);
            double factor = power > 0 ? amplitudes[i] / std::sqrt(power) : 0;
            if (floor > 0) factor = 1 + std::min((std::pow(amplitudes[i], 2) - power) / (2 * (power + floor)), factor);
            for (Plane& wave : waves) wave.values[i] *= factor;
        }
        for (Plane& wave : waves) wave = transform(wave, 1);
    }

    Layout layout_;
    Shape frame_;
    std::vector<float> amplitudes_;
    Plane object_, last_object_;
    Modes probe_, last_probe_;
    std::vector<Modes> psi_;
    Image<double> illumination_;
    std::vector<double> residuals_;
    std::vector<Fit> fits_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Layout& layout) {
    return checked(layout, std::make_unique<Reference>(layout));
}

std::vector<float> modelled_amplitudes(const Layout& layout, const Estimate& estimate) {
    std::vector<float> amplitudes;
    for (const Window& at : layout.windows) {
        Image<double> counts(layout.model.frame);
        for (const auto& mode : estimate.probe) {
            Plane wave(mode.shape);
            std::ranges::copy(mode.values, wave.values.begin());
            wave = shift(wave, at.shift_row, at.shift_column);
            for_each_pixel(wave.shape,
                           [&](int r, int c) { wave(r, c) *= Value(estimate.object(at.row + r, at.column + c)); });
            wave = transform(wave, -1);
            for_each_pixel(wave.shape, [&](int r, int c) { counts(r, c) += std::norm(wave(r, c)); });
        }
        for (const double count : counts.values) amplitudes.push_back(static_cast<float>(std::sqrt(count)));
    }
    return amplitudes;
}

}  // namespace ptycho::reference
