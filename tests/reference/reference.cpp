#include "reference/reference.hpp"

#include <algorithm>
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
        for (int c = 0; c < n; ++c) out(k, r) += in(r, c) * roots[k * c % n];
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
        : layout_(layout), frame_(layout.wave.frame), amplitudes_(layout.windows.size() * frame_.size()) {}

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        std::ranges::copy(amplitudes, &amplitudes_[first * frame_.size()]);
    }

    void set_model(const Model& model) override {
        object_ = last_object_ = converted<Value>(model.object);
        probe_.clear();
        for (const auto& mode : model.probe) probe_.push_back(converted<Value>(mode));
        last_probe_ = probe_;
        psi_.assign(layout_.windows.size(), Modes(probe_.size(), Field(frame_)));
    }

    void update_exit_waves(float reflection) override {
        residuals_.push_back(0);
        illumination_ = Image<double>(object_.shape);
        for (std::size_t j = 0; j < psi_.size(); ++j) {
            const Window& at = layout_.windows[j];
            Modes waves = probe_at(at);
            for_each_value([&](std::size_t m, int r, int c) {
                illumination_(at.row + r, at.column + c) += std::norm(waves[m](r, c));
                const Value model = waves[m](r, c) * object_(at.row + r, at.column + c);
                psi_[j][m](r, c) = double{reflection} * (psi_[j][m](r, c) - model);
                waves[m](r, c) = model - psi_[j][m](r, c);
            });
            project(waves, &amplitudes_[j * frame_.size()]);
            for_each_value([&](std::size_t m, int r, int c) { psi_[j][m](r, c) += waves[m](r, c); });
        }
    }

    void update_object() override {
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
        });
    }

    void update_probe() override {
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
        const int reach = layout_.wave.subpixel ? 1 : 0;
        for_each_value([&](std::size_t m, int r, int c) {
            double most = 0;
            for_each_pixel({2 * reach + 1, 2 * reach + 1}, [&](int y, int x) {
                most = std::max(most, weight(std::clamp(r + y - reach, 0, frame_.rows - 1),
                                             std::clamp(c + x - reach, 0, frame_.columns - 1)));
            });
            if (most > 0) probe_[m](r, c) += sum[m](r, c) / most;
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

    Model model() override {
        Model model{converted<Complex>(object_), {}};
        for (const Field& mode : probe_) model.probe.push_back(converted<Complex>(mode));
        return model;
    }

    Image<float> illumination() override { return converted<float>(illumination_); }

private:
    template <class Visit>
    void for_each_value(Visit visit) const {
        for (std::size_t m = 0; m < probe_.size(); ++m) for_each_pixel(frame_, [&](int r, int c) { visit(m, r, c); });
    }

    [[nodiscard]] Modes moved(Modes modes, const Window& at, double sign) const {
        if (layout_.wave.subpixel)
            for (Field& mode : modes) mode = shift(mode, sign * at.shift_row, sign * at.shift_column);
        return modes;
    }

    [[nodiscard]] Modes probe_at(const Window& at) const { return moved(probe_, at, 1); }

    void project(Modes& waves, const float* amplitudes) {
        for (Field& wave : waves) wave = transform(wave, -1);
        for (std::size_t i = 0; i < frame_.size(); ++i) {
            if (amplitudes[i] < 0) continue;
            double power = 0;
            for (const Field& wave : waves) power += std::norm(wave.values[i]);
            residuals_.back() += std::pow(std::sqrt(power) - amplitudes[i], 2);
            for (Field& wave : waves) wave.values[i] *= power > 0 ? amplitudes[i] / std::sqrt(power) : 0;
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
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Layout& layout) { return std::make_unique<Reference>(layout); }

}  // namespace ptycho::reference
