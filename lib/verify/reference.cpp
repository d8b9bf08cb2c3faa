#include "verify/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace ptycho::reference {
namespace {

using Value = std::complex<double>;
using Field = Image<Value>;
using Modes = std::vector<Field>;

Value turn(double cycles) { return std::polar(1.0, 2 * std::numbers::pi * cycles); }

/// The unitary transform from its definition, along the rows. The result is transposed.
Field transform_rows(const Field& in, int sign) {
    const int n = in.shape.columns;
    std::vector<Value> roots(n);
    for (int k = 0; k < n; ++k) roots[k] = turn(1.0 * sign * k / n) / std::sqrt(n);
    Field out({n, in.shape.rows});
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

Field transform(const Field& in, int sign) { return transform_rows(transform_rows(in, sign), sign); }

Field shift(const Field& in, double rows, double columns) {
    const auto cycles = [](int k, int n) { return (k < (n + 1) / 2 ? k : k - n) / static_cast<double>(n); };
    Field spectrum = transform(in, -1);
    for_each_pixel(in.shape, [&](int r, int c) {
        spectrum(r, c) *= turn(-rows * cycles(r, in.shape.rows) - columns * cycles(c, in.shape.columns));
    });
    return transform(spectrum, 1);
}

template <class To, class From>
Image<To> converted(const Image<From>& from) {
    Image<To> to(from.shape);
    std::ranges::transform(from.values, to.values.begin(), [](From value) { return static_cast<To>(value); });
    return to;
}

class Reference final : public Stages {
public:
    explicit Reference(const Layout& layout)
        : layout_(layout), frame_(layout.model.frame), amplitudes_(layout.windows.size() * frame_.size()) {}

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        std::ranges::copy(amplitudes, &amplitudes_[first * frame_.size()]);
    }

    void set_estimate(const Estimate& estimate) override {
        object_ = last_object_ = converted<Value>(estimate.object);
        probe_.clear();
        for (const auto& mode : estimate.probe) probe_.push_back(converted<Value>(mode));
        last_probe_ = probe_;
        psi_.assign(layout_.windows.size(), Modes(probe_.size(), Field(frame_)));
    }

    void move_windows(std::span<const Window> windows) override {
        layout_.windows.assign(windows.begin(), windows.end());
    }

    void update_exit_waves(WaveUpdate update) override {
        residuals_.push_back(0);
        illumination_ = Image<double>(object_.shape);
        if (update.fit_shifts) fits_.clear();
        for (std::size_t j = 0; j < psi_.size(); ++j) {
            const Window& at = layout_.windows[j];
            const Modes probe = probe_at(at);
            Modes waves = probe;
            const auto estimate = [&](std::size_t m, int r, int c) {
                return probe[m](r, c) * object_(at.row + r, at.column + c);
            };
            for_each_value([&](std::size_t m, int r, int c) {
                illumination_(at.row + r, at.column + c) += std::norm(probe[m](r, c));
                psi_[j][m](r, c) = double{update.reflection} * (psi_[j][m](r, c) - estimate(m, r, c));
                waves[m](r, c) = estimate(m, r, c) - psi_[j][m](r, c);
            });
            project(waves, &amplitudes_[j * frame_.size()], update.poisson_floor);
            const double beta = update.relaxation;
            for_each_value([&](std::size_t m, int r, int c) {
                psi_[j][m](r, c) = beta * (psi_[j][m](r, c) + waves[m](r, c)) + (1 - beta) * estimate(m, r, c);
            });
            if (update.fit_shifts) fits_.push_back(fit_shift(at, probe, psi_[j]));
        }
    }

    void update_object(const Constraints& constraints) override {
        Field sum(object_.shape);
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
        Modes sum(probe_.size(), Field(frame_));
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
        const auto push = [&](Field& now, Field& last) {
            const Field before = std::exchange(last, now);
            for_each_pixel(now.shape,
                           [&](int r, int c) { now(r, c) += double{momentum} * (now(r, c) - before(r, c)); });
        };
        push(object_, last_object_);
        for (std::size_t m = 0; m < probe_.size(); ++m) push(probe_[m], last_probe_[m]);
    }

    std::vector<double> take_residuals() override { return std::exchange(residuals_, {}); }

    std::vector<ShiftFit> shift_fits() override { return fits_; }

    Estimate estimate() override {
        Estimate estimate{converted<Complex>(object_), {}};
        for (const Field& mode : probe_) estimate.probe.push_back(converted<Complex>(mode));
        return estimate;
    }

    Image<float> illumination() override { return converted<float>(illumination_); }

    void transfer_state(const StateTransfer& transfer) override {
        const auto pass = [&](Field& field) {
            Image<Complex> plain = converted<Complex>(field);
            transfer.piece(plain.values);
            if (transfer.inwards) field = converted<Value>(plain);
        };
        pass(object_);
        pass(last_object_);
        std::ranges::for_each(probe_, pass);
        std::ranges::for_each(last_probe_, pass);
        if (!transfer.with_exit_waves) return;
        for (Modes& waves : psi_) std::ranges::for_each(waves, pass);
    }

private:
    template <class Visit>
    void for_each_value(Visit visit) const {
        for (std::size_t m = 0; m < probe_.size(); ++m) for_each_pixel(frame_, [&](int r, int c) { visit(m, r, c); });
    }

    [[nodiscard]] Modes moved(Modes modes, const Window& at, double sign) const {
        if (layout_.model.subpixel)
            for (Field& mode : modes) mode = shift(mode, sign * at.shift_row, sign * at.shift_column);
        return modes;
    }

    [[nodiscard]] Modes probe_at(const Window& at) const { return moved(probe_, at, 1); }

    [[nodiscard]] ShiftFit fit_shift(const Window& at, const Modes& probe, const Modes& psi) const {
        std::array<double, 5> sums{};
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
        const auto term = [&](int k) { return static_cast<float>(sums[k]); };
        return {term(0), term(1), term(2), term(3), term(4)};
    }

    void project(Modes& waves, const float* amplitudes, double floor) {
        for (Field& wave : waves) wave = transform(wave, -1);
        for (std::size_t i = 0; i < frame_.size(); ++i) {
            if (amplitudes[i] < 0) continue;
            double power = 0;
            for (const Field& wave : waves) power += std::norm(wave.values[i]);
            residuals_.back() += std::pow(std::sqrt(power) - amplitudes[i], 2);
            double factor = power > 0 ? amplitudes[i] / std::sqrt(power) : 0;
            if (floor > 0) factor = 1 + std::min((std::pow(amplitudes[i], 2) - power) / (2 * (power + floor)), factor);
            for (Field& wave : waves) wave.values[i] *= factor;
        }
        for (Field& wave : waves) wave = transform(wave, 1);
    }

    Layout layout_;
    Shape frame_;
    std::vector<float> amplitudes_;
    Field object_, last_object_;
    Modes probe_, last_probe_;
    std::vector<Modes> psi_;
    Image<double> illumination_;
    std::vector<double> residuals_;
    std::vector<ShiftFit> fits_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Layout& layout) { return std::make_unique<Reference>(layout); }

std::vector<float> modelled_amplitudes(const Layout& layout, const Estimate& estimate) {
    std::vector<float> amplitudes;
    for (const Window& at : layout.windows) {
        Image<double> counts(layout.model.frame);
        for (const auto& mode : estimate.probe) {
            Field wave = shift(converted<Value>(mode), at.shift_row, at.shift_column);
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
