#include "cpu/cpu_stages.hpp"

#include <algorithm>
#include <numbers>

#include "core/threads.hpp"
#include "cpu/groups.hpp"
#include "cpu/loops.hpp"
#include "fourier/fft.hpp"

namespace ptycho::cpu {
namespace {

/// Zeroed planes of one shape, on the ledger's books.
template <class T>
class Planes {
public:
    Planes(Ledger& ledger, Shape shape, std::size_t count = 1)
        : entry_(ledger, shape.size() * count * sizeof(T)), shape_(shape), values_(shape.size() * count) {}

    Rows<T> plane(std::size_t index) {
        return {values_.data() + index * shape_.size(), static_cast<std::size_t>(shape_.columns)};
    }
    /// The first plane from a corner on.
    Rows<T> from(int row, int column) { return {values_.data() + shape_.index(row, column), plane(0).stride}; }
    std::span<T> values() { return values_; }
    void clear() { std::ranges::fill(values_, T{}); }

private:
    Ledger::Entry entry_;
    Shape shape_;
    AlignedVector<T> values_;
};

/// Adds `part` to `sum`, and leaves it zero for the next group.
template <class T>
void drain(Shape shape, Rows<T> part, Rows<T> sum) {
    for (int r = 0; r < shape.rows; ++r) {
        std::transform(part[r], part[r] + shape.columns, sum[r], sum[r], std::plus{});
        std::fill_n(part[r], shape.columns, T{});
    }
}

template <class T>
void copy(Shape shape, Rows<const T> from, Rows<T> to) {
    for (int r = 0; r < shape.rows; ++r) std::copy_n(from[r], shape.columns, to[r]);
}

void extrapolate_values(std::span<Complex> now, std::span<Complex> before, float momentum) {
    for (std::size_t i = 0; i < now.size(); ++i) now[i] += momentum * (now[i] - std::exchange(before[i], now[i]));
}

/// The factors along one axis of a spectrum that move its image by `shift` pixels.
void fill_ramp(std::span<Complex> ramp, float shift) {
    const auto size = static_cast<int>(ramp.size());
    const auto turn = [&](int k) { return std::polar(1.0, -2 * std::numbers::pi * shift * frequency(k, size)); };
    const std::complex<double> step = turn(1);
    std::complex<double> value;
    for (int k = 0; k < size; ++k) {
        value = k == 0 || k == (size + 1) / 2 ? turn(k) : value * step;
        ramp[k] = Complex(value);
    }
}

/// One thread's room for the frame and the group in hand.
struct Scratch {
    Planes<Complex> wave;
    Planes<Complex> shifted_probe;
    Planes<Complex> down;
    Planes<Complex> across;
    Planes<float> row_power;
    Planes<Complex> object_sum;
    Planes<float> illumination;
    Planes<Complex> probe_sum;
    Planes<float> probe_weight;
    double residual = 0;

    Scratch(Ledger& ledger, const ProblemSize& size)
        : wave(ledger, Fft::padded(size.wave.frame), size.wave.modes),
          shifted_probe(ledger, Fft::padded(size.wave.frame), size.wave.subpixel ? size.wave.modes : 0),
          down(ledger, {1, size.wave.frame.rows}),
          across(ledger, {1, size.wave.frame.columns}),
          row_power(ledger, {1, size.wave.frame.columns}),
          object_sum(ledger, largest_patch(size)),
          illumination(ledger, largest_patch(size)),
          probe_sum(ledger, Fft::padded(size.wave.frame), size.wave.modes),
          probe_weight(ledger, size.wave.frame) {}

    static std::size_t bytes(const ProblemSize& size) {
        const Shape frame = size.wave.frame;
        return 8 * Fft::padded(frame).size() * size.wave.modes * (size.wave.subpixel ? 3 : 2) + 4 * frame.size() +
               12 * (largest_patch(size).size() + frame.rows + frame.columns);
    }
};

/// A bound on a frame's window, its fit and its place in a group, were it to have a group to itself.
constexpr std::size_t index_bytes_per_frame = 160;

/// More threads than this would find no group to work on.
int useful_threads(const ProblemSize& size, Allowance allowance) {
    return static_cast<int>(std::min<std::size_t>(allowance.threads, divide_up<std::size_t>(size.frames, 8)));
}

/// Each frame goes through the whole of a stage while it is in cache. An iteration reads the exit waves twice and
/// writes them once.
class CpuStages final : public Stages {
public:
    CpuStages(const Layout& layout, Allowance allowance, Ledger& ledger)
        : ledger_(ledger),
          layout_(layout),
          frame_(layout.wave.frame),
          modes_(layout.wave.modes),
          threads_(useful_threads(layout.size(), allowance)),
          groups_(make_groups(layout)),
          index_entry_(ledger, layout.windows.size() * index_bytes_per_frame),
          fft_(frame_),
          amplitudes_(ledger, frame_, layout.windows.size()),
          exit_waves_(ledger, frame_, 0),
          object_(ledger, layout.object.shape),
          last_object_(ledger, layout.object.shape),
          object_sum_(ledger, layout.object.shape),
          illumination_(ledger, layout.object.shape),
          probe_(ledger, Fft::padded(frame_), modes_),
          last_probe_(ledger, Fft::padded(frame_), modes_),
          probe_spectrum_(ledger, Fft::padded(frame_), modes_),
          probe_sum_(ledger, Fft::padded(frame_), modes_),
          probe_weight_(ledger, frame_) {
        scratch_.reserve(threads_);
        for (int i = 0; i < threads_; ++i) scratch_.emplace_back(ledger, layout.size());
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        std::ranges::copy(amplitudes, amplitudes_.plane(first).start);
    }

    void set_model(const Model& model) override {
        std::ranges::copy(model.object.values, object_.values().begin());
        for (int m = 0; m < modes_; ++m)
            copy<Complex>(frame_, {model.probe[m].values.data(), 1UL * frame_.columns}, probe_.plane(m));
        std::ranges::copy(object_.values(), last_object_.values().begin());
        std::ranges::copy(probe_.values(), last_probe_.values().begin());
        if (exit_waves_.values().empty())
            exit_waves_ = Planes<Complex>(ledger_, frame_, layout_.windows.size() * modes_);
        else
            exit_waves_.clear();
    }

    void move_windows(std::span<const Window> windows) override { std::ranges::copy(windows, layout_.windows.begin()); }

    void update_exit_waves(WaveUpdate update) override {
        if (update.fit_shifts) fits_.assign(layout_.windows.size(), {});
        transform_probe();
        object_sum_.clear();
        illumination_.clear();
        residuals_.push_back(0);
        const auto interior =
            std::ranges::find_if(groups_, [&](const Group& g) { return g.frames.front() >= layout_.border.frames; });
        update_groups({groups_.begin(), interior}, update);
        if (coupling() != nullptr) coupling()->send_sums(border_sums());
        update_groups({interior, groups_.end()}, update);
        if (coupling() != nullptr) add_border_sums(coupling()->receive_sums());
    }

    void update_object(const Limits& limits) override {
        const float peak = std::ranges::max(illumination_.values());
        const float inertia = object_inertia * (coupling() != nullptr ? coupling()->largest(peak) : peak);
        const Shape shape = layout_.object.shape;
        parallel_for(shape.rows, threads_, [&](std::size_t row, int /*worker*/) {
            const auto r = static_cast<int>(row);
            Complex* object = object_.plane(0)[r];
            const Complex* sum = object_sum_.plane(0)[r];
            const float* weight = illumination_.plane(0)[r];
            for (int c = 0; c < shape.columns; ++c) object[c] = (sum[c] + inertia * object[c]) / (weight[c] + inertia);
            if (!limits.bounds_object()) return;
            for (int c = 0; c < shape.columns; ++c) object[c] = limits.bounded(object[c]);
        });
    }

    void update_probe(const Limits& limits) override {
        transform_probe();
        probe_sum_.clear();
        probe_weight_.clear();
        parallel_for(
            groups_.size(), threads_,
            [&](std::size_t g, int worker) {
                for (const auto j : groups_[g].frames) add_probe_terms(j, scratch_[worker]);
            },
            [&](std::size_t /*g*/, int worker) {
                for (int m = 0; m < modes_; ++m)
                    drain(frame_, scratch_[worker].probe_sum.plane(m), probe_sum_.plane(m));
                drain(frame_, scratch_[worker].probe_weight.plane(0), probe_weight_.plane(0));
            });
        for (int m = 0; m < modes_ && layout_.wave.subpixel; ++m) fft_.inverse(probe_sum_.plane(m).start);
        if (coupling() != nullptr) add_up_probe_sums();
        for (int m = 0; m < modes_; ++m) {
            const Out mode = probe_.plane(m);
            correct_probe(probe_sum_.plane(m), mode);
            for_each_pixel(frame_, [&](int r, int c) {
                if (!limits.supports(frame_, r, c)) mode[r][c] = 0;
            });
        }
    }

    void extrapolate(float momentum) override {
        extrapolate_values(object_.values(), last_object_.values(), momentum);
        extrapolate_values(probe_.values(), last_probe_.values(), momentum);
    }

    std::vector<double> take_residuals() override { return std::exchange(residuals_, {}); }

    std::vector<ShiftFit> shift_fits() override { return fits_; }

    Model model() override {
        Model model{Image<Complex>(layout_.object.shape), Probe(modes_, Image<Complex>(frame_))};
        std::ranges::copy(object_.values(), model.object.values.begin());
        for (int m = 0; m < modes_; ++m)
            copy<Complex>(frame_, probe_.plane(m), {model.probe[m].values.data(), 1UL * frame_.columns});
        return model;
    }

    Image<float> illumination() override {
        Image<float> image(layout_.object.shape);
        std::ranges::copy(illumination_.values(), image.values.begin());
        return image;
    }

private:
    [[nodiscard]] Coupling* coupling() const { return layout_.border.coupling; }

    void update_groups(std::span<const Group> groups, WaveUpdate update) {
        parallel_for(
            groups.size(), threads_,
            [&](std::size_t g, int worker) {
                for (const auto j : groups[g].frames) update_frame(j, update, groups[g].patch, scratch_[worker]);
                if (coupling() != nullptr) coupling()->poll();
            },
            [&](std::size_t g, int worker) {
                const Region patch = groups[g].patch;
                Scratch& mine = scratch_[worker];
                drain(patch.shape, mine.object_sum.plane(0), object_sum_.from(patch.row, patch.column));
                drain(patch.shape, mine.illumination.plane(0), illumination_.from(patch.row, patch.column));
                residuals_.back() += std::exchange(mine.residual, 0);
            });
    }

    std::vector<float> border_sums() {
        std::vector<float> sums;
        sums.reserve(3 * layout_.border.pixels());
        for (const Region region : layout_.border.regions)
            for_each_pixel_in(region, [&](int r, int c) {
                const Complex sum = object_sum_.plane(0)[r][c];
                sums.insert(sums.end(), {sum.real(), sum.imag(), illumination_.plane(0)[r][c]});
            });
        return sums;
    }

    void add_border_sums(std::span<const float> sums) {
        for (const Region region : layout_.border.regions)
            for_each_pixel_in(region, [&](int r, int c) {
                object_sum_.plane(0)[r][c] += Complex(sums[0], sums[1]);
                illumination_.plane(0)[r][c] += sums[2];
                sums = sums.subspan(3);
            });
    }

    void add_up_probe_sums() {
        std::vector<float> all(2 * layout_.wave.size() + frame_.size());
        const auto mode = [&](int m) {
            return Out{reinterpret_cast<Complex*>(all.data()) + m * frame_.size(), 1UL * frame_.columns};
        };
        const auto weights = std::span(all).last(frame_.size());
        for (int m = 0; m < modes_; ++m) copy<Complex>(frame_, probe_sum_.plane(m), mode(m));
        std::ranges::copy(probe_weight_.values(), weights.begin());
        coupling()->add_up(all);
        for (int m = 0; m < modes_; ++m) copy<Complex>(frame_, mode(m), probe_sum_.plane(m));
        std::ranges::copy(weights, probe_weight_.values().begin());
    }

    /// The spectrum is scaled so that its bare inverse transform is the probe.
    void transform_probe() {
        if (!layout_.wave.subpixel) return;
        const float scale = 1 / static_cast<float>(frame_.size());
        std::ranges::transform(probe_.values(), probe_spectrum_.values().begin(), [&](Complex p) { return p * scale; });
        for (int m = 0; m < modes_; ++m) fft_.forward(probe_spectrum_.plane(m).start);
    }

    /// P_j. With sub-pixel shifts it is made in the scratch space, which is also left holding the window's ramp.
    Planes<Complex>& probe_at(const Window& window, Scratch& mine) {
        if (!layout_.wave.subpixel) return probe_;
        fill_ramp(mine.down.values(), window.shift_row);
        fill_ramp(mine.across.values(), window.shift_column);
        for (int m = 0; m < modes_; ++m) {
            const Out shifted = mine.shifted_probe.plane(m);
            set_ramped(frame_, probe_spectrum_.plane(m), mine.down.values().data(), mine.across.values().data(),
                       shifted);
            fft_.inverse(shifted.start);
        }
        return mine.shifted_probe;
    }

    void update_frame(std::size_t j, WaveUpdate update, Region patch, Scratch& mine) {
        const Window& window = layout_.windows[j];
        const In object = object_.from(window.row, window.column);
        Planes<Complex>& probe = probe_at(window, mine);
        for (int m = 0; m < modes_; ++m) {
            reflect(frame_, probe.plane(m), object, update, exit_waves_.plane(j * modes_ + m), mine.wave.plane(m));
            fft_.forward(mine.wave.plane(m).start);
        }
        mine.residual += project(frame_, amplitudes_.plane(j).start, update, mine.wave.plane(0), modes_,
                                 Fft::padded(frame_).size(), mine.row_power.values().data());
        const int row = window.row - patch.row;
        const int column = window.column - patch.column;
        for (int m = 0; m < modes_; ++m) {
            fft_.inverse(mine.wave.plane(m).start);
            finish(frame_, mine.wave.plane(m), probe.plane(m), exit_waves_.plane(j * modes_ + m),
                   mine.object_sum.from(row, column), mine.illumination.from(row, column));
            if (update.fit_shifts)
                fits_[j] += fit_shift(frame_, probe.plane(m), object, exit_waves_.plane(j * modes_ + m));
        }
    }

    /// Sums conj(O_j) psi_j or, with sub-pixel shifts, the spectrum of the whole unshifted correction.
    void add_probe_terms(std::size_t j, Scratch& mine) {
        const Window& window = layout_.windows[j];
        const In object = object_.from(window.row, window.column);
        Planes<Complex>& probe = probe_at(window, mine);
        add_power(frame_, object, mine.probe_weight.plane(0));
        for (int m = 0; m < modes_; ++m) {
            const In psi = exit_waves_.plane(j * modes_ + m);
            if (layout_.wave.subpixel) {
                probe_gradient(frame_, object, psi, probe.plane(m));
                fft_.forward(probe.plane(m).start);
                add_unramped(frame_, probe.plane(m), mine.down.values().data(), mine.across.values().data(),
                             mine.probe_sum.plane(m));
            } else {
                correlate(frame_, object, psi, mine.probe_sum.plane(m));
            }
        }
    }

    void correct_probe(Out sum, Out probe) {
        const Rows<float> weight = probe_weight_.plane(0);
        if (!layout_.wave.subpixel) {
            for_each_pixel(frame_, [&](int r, int c) {
                if (weight[r][c] > 0) probe[r][c] = sum[r][c] / weight[r][c];
            });
            return;
        }
        for_each_pixel(frame_, [&](int r, int c) {
            float most = 0;
            for (int y = std::max(r - 1, 0); y <= std::min(r + 1, frame_.rows - 1); ++y)
                for (int x = std::max(c - 1, 0); x <= std::min(c + 1, frame_.columns - 1); ++x)
                    most = std::max(most, weight[y][x]);
            if (most > 0) probe[r][c] += sum[r][c] / (most * static_cast<float>(frame_.size()));
        });
    }

    Ledger& ledger_;
    Layout layout_;
    Shape frame_;
    int modes_;
    int threads_;
    std::vector<Group> groups_;
    Ledger::Entry index_entry_;
    Fft fft_;
    Planes<float> amplitudes_;    ///< [frame]
    Planes<Complex> exit_waves_;  ///< [frame][mode]
    Planes<Complex> object_;
    Planes<Complex> last_object_;
    Planes<Complex> object_sum_;
    Planes<float> illumination_;
    Planes<Complex> probe_;  ///< [mode], as are the next three
    Planes<Complex> last_probe_;
    Planes<Complex> probe_spectrum_;
    Planes<Complex> probe_sum_;
    Planes<float> probe_weight_;
    std::vector<Scratch> scratch_;
    std::vector<double> residuals_;
    std::vector<ShiftFit> fits_;
};

}  // namespace

std::size_t footprint(const ProblemSize& size, Allowance allowance) {
    const Shape frame = size.wave.frame;
    const std::size_t per_frame = 8 * size.wave.size() + 4 * frame.size() + index_bytes_per_frame;
    const std::size_t probes = 32 * Fft::padded(frame).size() * size.wave.modes + 4 * frame.size();
    return size.frames * per_frame + 28 * size.object.size() + 36 * size.border_pixels + probes +
           useful_threads(size, allowance) * Scratch::bytes(size);
}

std::unique_ptr<Stages> make_stages(const Layout& layout, Allowance allowance, Ledger& ledger) {
    return std::make_unique<CpuStages>(layout, allowance, ledger);
}

}  // namespace ptycho::cpu
