#include "verify/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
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

Plane fresnel(const Plane& in, Point area_px2) {
    Plane spectrum = transform(in, -1);
    for_each_pixel(in.shape, [&](int r, int c) {
        spectrum(r, c) *= turn(-(area_px2.row * std::pow(frequency(r, in.shape.rows), 2) +
                                 area_px2.column * std::pow(frequency(c, in.shape.columns), 2)) /
                               2);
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
          object_(layout.size().stacked()),
          probe_(layout.model.modes, Plane(frame_)),
          illumination_(object_.shape),
          shapes_(layout.model.shapes, Plane(frame_)) {
        for (const Field field : all_fields)
            tables_[field].assign(is_table(field) ? describe(field, size()).floats : 0,
                                  field == Field::exposures ? 1 : 0);
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        std::ranges::copy(amplitudes, &amplitudes_[first * frame_.size()]);
    }

    void write(Field field, std::size_t first, std::span<const float> values) override {
        for (const float value : values) part(field, first++) = value;
    }

    void read(Field field, std::size_t first, std::span<float> values) override {
        for (float& value : values) value = static_cast<float>(part(field, first++));
    }

    void reset(bool /*with_exit_waves*/) override {
        last_object_ = object_;
        last_probe_ = probe_;
        psi_.assign(layout_.windows.size(), Modes(probe_.size(), Plane(frame_)));
    }

    void move_windows(std::span<const Window> windows) override {
        layout_.windows.assign(windows.begin(), windows.end());
    }

    void update_exit_waves(WaveUpdate update) override {
        residuals_.push_back(0);
        slices_ = update.stores ? 1 : layout_.model.slices;
        illumination_ = Image<double>(object_.shape);
        object_sum_ = Plane(object_.shape);
        probe_sum_.assign(update.corrects_probe ? probe_.size() : 0, Plane(frame_));
        if (update.corrects_probe) std::ranges::fill(tables_[Field::shape_sums], 0);
        if (update.background_floor > 0) std::ranges::fill(tables_[Field::background_sums], 0);
        for (std::size_t j = 0; j < psi_.size(); ++j) update_frame(j, update);
    }

    void update_object(const Constraints& constraints) override {
        const double inertia = 1e-3 * std::ranges::max(illumination_.values);
        object_before_ = object_;
        for_each_pixel(object_.shape, [&](int r, int c) {
            const Value value = object_(r, c) + object_sum_(r, c) / (slices_ * (illumination_(r, c) + inertia));
            const double amplitude =
                std::clamp<double>(std::abs(value), constraints.least_amplitude, constraints.most_amplitude);
            object_(r, c) = std::polar(amplitude, std::arg(value));
        });
    }

    void update_probe(const Constraints& constraints) override {
        const bool stored = probe_sum_.empty();
        Modes sum = stored ? sum_from_exit_waves() : probe_sum_;
        Image<double> weight(frame_);
        for (std::size_t j = 0; j < psi_.size(); ++j) {
            const Window& at = layout_.windows[j];
            for_each_value([&](std::size_t m, int r, int c) {
                const Value sample = object_(at.row + r, at.column + c);
                if (m == 0) weight(r, c) += say(j) * std::norm(sample);
                if (!stored)
                    sum[m](r, c) -= slices_ * say(j) * probe_[m](r, c) * std::conj(sample) *
                                    (sample - object_before_(at.row + r, at.column + c));
            });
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

    /// Whether a field is kept as a plain run of numbers.
    static bool is_table(Field field) { return field > Field::illumination && field != Field::shapes; }

    Value& complex_in(Field table, std::size_t i) { return reinterpret_cast<Value*>(tables_[table].data())[i]; }
    double say(std::size_t j) { return tables_[Field::exposures][2 * j + 1]; }

    void update_frame(std::size_t j, WaveUpdate update) {
        Window at = layout_.windows[j];
        Modes probe = probe_of(j);
        std::vector<Modes> upstream;  // the probes of the slices before the one in hand
        for (; std::ssize(upstream) + 1 < slices_; at.row += layout_.object.shape.rows) {
            upstream.push_back(probe);
            for_each_value([&](std::size_t m, int r, int c) { probe[m](r, c) *= object_(at.row + r, at.column + c); });
            for (Plane& mode : probe) mode = fresnel(mode, layout_.model.spacing_px2);
        }
        const auto modelled = [&](std::size_t m, int r, int c) {
            return probe[m](r, c) * object_(at.row + r, at.column + c);
        };
        Modes waves = probe;
        for_each_value([&](std::size_t m, int r, int c) {
            waves[m](r, c) = modelled(m, r, c) - double{update.reflection} * (psi_[j][m](r, c) - modelled(m, r, c));
        });
        Modes errors = projected(waves, j, update);
        for_each_value([&](std::size_t m, int r, int c) {
            errors[m](r, c) = double{update.relaxation} * (errors[m](r, c) - waves[m](r, c));
            if (update.stores) psi_[j][m](r, c) = modelled(m, r, c) + errors[m](r, c);
        });
        Fit shifts{};
        for (;; at.row -= layout_.object.shape.rows) {
            for_each_value([&](std::size_t m, int r, int c) {
                illumination_(at.row + r, at.column + c) += say(j) * std::norm(probe[m](r, c));
                object_sum_(at.row + r, at.column + c) += say(j) * std::conj(probe[m](r, c)) * errors[m](r, c);
            });
            if (update.fit_shifts)
                std::ranges::transform(shifts, fit_shift(at, probe, errors), shifts.begin(), std::plus{});
            if (upstream.empty()) break;
            for_each_value(
                [&](std::size_t m, int r, int c) { errors[m](r, c) *= std::conj(object_(at.row + r, at.column + c)); });
            for (Plane& error : errors) error = fresnel(error, layout_.model.spacing_px2 * -1);
            probe = upstream.back();
            upstream.pop_back();
        }
        if (update.fit_shifts) std::ranges::copy(shifts, &tables_[Field::shift_sums][5 * j]);
        if (!update.corrects_probe) return;
        const Plane term = add_probe_terms(j, errors, probe_sum_).front();
        for (std::size_t k = 0; k < shapes_.size(); ++k) {
            const std::size_t entry = j * shapes_.size() + k;
            complex_in(Field::weight_sums, entry) = 0;
            for (std::size_t i = 0; i < frame_.size(); ++i) {
                complex_in(Field::weight_sums, entry) += std::conj(shapes_[k].values[i]) * term.values[i];
                complex_in(Field::shape_sums, k * frame_.size() + i) +=
                    say(j) * std::conj(complex_in(Field::shape_weights, entry)) * term.values[i];
            }
        }
    }

    /// Adds unshift(conj(O_j) errors) to the sum, and returns it.
    Modes add_probe_terms(std::size_t j, Modes errors, Modes& sum) {
        const Window& at = layout_.windows[j];
        for_each_value(
            [&](std::size_t m, int r, int c) { errors[m](r, c) *= std::conj(object_(at.row + r, at.column + c)); });
        errors = moved(errors, at, -1);
        for_each_value([&](std::size_t m, int r, int c) { sum[m](r, c) += say(j) * errors[m](r, c); });
        return errors;
    }

    Modes sum_from_exit_waves() {
        Modes sum(probe_.size(), Plane(frame_));
        for (std::size_t j = 0; j < psi_.size(); ++j) {
            const Window& at = layout_.windows[j];
            Modes errors = probe_of(j);
            for_each_value([&](std::size_t m, int r, int c) {
                errors[m](r, c) = psi_[j][m](r, c) - errors[m](r, c) * object_(at.row + r, at.column + c);
            });
            add_probe_terms(j, errors, sum);
        }
        return sum;
    }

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
        if (field == Field::shapes) return of(shapes_[plane]);
        return is_table(field) ? tables_[field][i] : illumination_.values[i];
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

    Modes probe_of(std::size_t j) {
        Modes probe = probe_;
        for (std::size_t k = 0; k < shapes_.size(); ++k)
            for_each_pixel(frame_, [&](int r, int c) {
                probe[0](r, c) += complex_in(Field::shape_weights, j * shapes_.size() + k) * shapes_[k](r, c);
            });
        return moved(probe, layout_.windows[j], 1);
    }

    [[nodiscard]] Fit fit_shift(const Window& at, const Modes& probe, const Modes& errors) const {
        Fit sums{};
        for_each_value([&](std::size_t m, int r, int c) {
            if (r == 0 || c == 0 || r == frame_.rows - 1 || c == frame_.columns - 1) return;
            const auto wave = [&](int y, int x) { return probe[m](r, c) * object_(at.row + r + y, at.column + c + x); };
            const Value down = (wave(1, 0) - wave(-1, 0)) / 2.0;
            const Value across = (wave(0, 1) - wave(0, -1)) / 2.0;
            const Value error = errors[m](r, c);
            const std::array terms{std::conj(down) * error, std::conj(across) * error, std::conj(down) * down,
                                   std::conj(down) * across, std::conj(across) * across};
            for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += terms[k].real();
        });
        return sums;
    }

    /// There with a `sign` of -1, and back with 1. A near-field detector stands still, and has its middle at [0, 0].
    [[nodiscard]] Modes to_detector(Modes waves, std::size_t j, int sign) const {
        const ForwardModel& model = layout_.model;
        if (model.near_field()) waves = moved(std::move(waves), layout_.windows[j], sign);
        const Shape middle{frame_.rows / 2, frame_.columns / 2};
        for (Plane& wave : waves)
            wave = model.near_field()
                       ? shift(fresnel(wave, model.detector_px2 * -sign), sign * middle.rows, sign * middle.columns)
                       : transform(wave, sign);
        return waves;
    }

    Modes projected(Modes waves, std::size_t j, WaveUpdate update) {
        waves = to_detector(std::move(waves), j, -1);
        const std::span fit = std::span(tables_[Field::frame_sums]).subspan(3 * j, 3);
        std::ranges::fill(fit, 0);
        for (std::size_t i = 0; i < frame_.size(); ++i) {
            double power = 0;
            for (const Plane& wave : waves) power += std::norm(wave.values[i]);
            fit[2] += power;
            const double amplitude = amplitudes_[j * frame_.size() + i];
            if (amplitude < 0) continue;
            const double intensity = tables_[Field::exposures][2 * j] * power +
                                     (layout_.model.background ? tables_[Field::background][i] : 0);
            const double excess = amplitude * amplitude - intensity;
            double factor = intensity > 0 ? amplitude / std::sqrt(intensity) : 0;
            if (update.poisson_floor > 0)
                factor = 1 + std::min(excess / (2 * (intensity + update.poisson_floor)), factor);
            for (Plane& wave : waves) wave.values[i] *= factor;
            fit[0] += std::pow(std::sqrt(intensity) - amplitude, 2);
            fit[1] += (factor - 1) * power;
            if (update.background_floor > 0 && say(j) > 0)
                complex_in(Field::background_sums, i) += Value(excess, 1) / (intensity + update.background_floor);
        }
        residuals_.back() += fit[0];
        return to_detector(std::move(waves), j, 1);
    }

    Layout layout_;
    Shape frame_;
    int slices_ = 1;  ///< that the last update went through
    std::vector<float> amplitudes_;
    Plane object_, last_object_, object_before_, object_sum_;
    Modes probe_, last_probe_;
    Modes probe_sum_;  ///< H, if the last update found it
    std::vector<Modes> psi_;
    Image<double> illumination_;
    std::vector<double> residuals_;
    Modes shapes_;
    std::map<Field, std::vector<double>> tables_;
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
