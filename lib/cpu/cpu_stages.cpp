#include <algorithm>
#include <utility>

#include "core/threads.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/frame_work.hpp"
#include "cpu/window_sums.hpp"

namespace ptycho::cpu {
namespace {

void extrapolate_values(std::span<Complex> now, std::span<Complex> before, float momentum) {
    for (std::size_t i = 0; i < now.size(); ++i) now[i] += momentum * (now[i] - std::exchange(before[i], now[i]));
}

VECTORISED float largest(const float* values, int count) {
    float most = 0;
#pragma omp simd reduction(max : most)
    for (int i = 0; i < count; ++i) most = values[i] > most ? values[i] : most;
    return most;
}

/// A bound on a frame's windows and its place in a group, were it to have a group to itself.
constexpr std::size_t index_bytes_per_frame = 160;

/// More threads than this would find no group to work on.
int useful_threads(const ProblemSize& size, DeviceBudget budget) {
    return static_cast<int>(std::min<std::size_t>(budget.threads, divide_up<std::size_t>(size.frames, 8)));
}

/// An iteration that stores the exit waves reads them twice and writes them once.
class CpuStages final : public Stages {
public:
    CpuStages(const Layout& layout, DeviceBudget budget, Ledger& ledger, int lanes)
        : Stages(layout.size()),
          ledger_(ledger),
          layout_(layout),
          threads_(useful_threads(size(), budget)),
          work_(budget.fuse && fusable(frame_) && !layout.model.propagates()
                    ? fused_work(layout_, threads_, ledger, lanes)
                    : general_work(layout_, threads_, ledger)) {}

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        work_->set_amplitudes(first, amplitudes);
    }

    void write(Field field, std::size_t first, std::span<const float> values) override {
        if (field != Field::exit_waves) {
            std::ranges::copy(values, &floats_of(field)[first]);
            if (field == Field::background) work_->set_background(background_.values());
            return;
        }
        for (std::size_t at = 0; at < values.size(); at += 2 * frame_.size())
            work_->write_exit_wave((first + at) / (2 * frame_.size()), reinterpret_cast<const Complex*>(&values[at]));
    }

    void read(Field field, std::size_t first, std::span<float> values) override {
        if (field != Field::exit_waves)
            return static_cast<void>(std::copy_n(&floats_of(field)[first], values.size(), values.begin()));
        for (std::size_t at = 0; at < values.size(); at += 2 * frame_.size())
            work_->read_exit_wave((first + at) / (2 * frame_.size()), reinterpret_cast<Complex*>(&values[at]));
    }

    void reset(bool with_exit_waves) override {
        std::ranges::copy(object_.values(), last_object_.values().begin());
        std::ranges::copy(modes(), last_probe_.values().begin());
        if (with_exit_waves) work_->zero_exit_waves();
    }

    void move_windows(std::span<const Window> windows) override { std::ranges::copy(windows, layout_.windows.begin()); }

    void update_exit_waves(WaveUpdate update) override {
        one_pass_ = update.corrects_probe;
        slices_ = static_cast<float>(update.stores ? 1 : layout_.model.slices);
        work_->set_probe(probe_.values());
        each_row(size().stacked(), [&](int r) {
            std::fill_n(object_sum_.plane(0)[r], size().stacked().columns, Complex{});
            std::fill_n(illumination_.plane(0)[r], size().stacked().columns, 0.0F);
        });

        const auto interior =
            std::ranges::find_if(groups_, [&](const Group& g) { return g.frames.front() >= layout_.border.frames; });
        update_groups({groups_.begin(), interior}, update);
        if (coupling() != nullptr) coupling()->send_sums(border_sums());
        update_groups({interior, groups_.end()}, update);
        if (coupling() != nullptr) add_border_sums(coupling()->receive_sums());

        residuals_.push_back(0);
        for (const FrameFit& fit : work_->tables.fits.values()) residuals_.back() += fit.residual;
        if (update.background_floor > 0) work_->take_background_sums(background_sums_.values());
        if (one_pass_) work_->take_probe_sums(probe_sums_.values());
    }

    void update_object(const Constraints& constraints) override {
        const Shape shape = size().stacked();
        const float slices = slices_;
        std::vector<float> peaks(shape.rows);
        each_row(shape, [&](int r) { peaks[r] = largest(illumination_.plane(0)[r], shape.columns); });
        const float peak = std::ranges::max(peaks);
        const float inertia = object_inertia * (coupling() != nullptr ? coupling()->largest(peak) : peak);
        // The sums make way for the terms of U.
        each_row(shape, [&](int r) {
            Complex* const object = object_.plane(0)[r];
            Complex* const sum = object_sum_.plane(0)[r];
            const float* const weight = illumination_.plane(0)[r];
            const Shape row{1, shape.columns};
            each_pixel(row, [=](int /*r*/, int c) {
                store(sum, c, load(object, c) + load(sum, c) * (1 / (slices * (weight[c] + inertia))));
            });
            for (int c = 0; c < shape.columns && constraints.bounds_object(); ++c) sum[c] = constraints.bounded(sum[c]);
            each_pixel(row, [=](int /*r*/, int c) {
                const Pair now = load(sum, c);
                store(sum, c, conj_times(now, now - load(object, c)) * slices);
                store(object, c, now);
            });
        });
    }

    void update_probe(const Constraints& constraints) override {
        if (!one_pass_) sum_exit_waves();
        const std::span sum(reinterpret_cast<Complex*>(joint_sums_.values().data()), layout_.model.wave_size());
        const std::span weight = joint_sums_.values().last(frame_.size());
        std::ranges::fill(weight, 0.0F);
        overlap_.clear();
        const WindowSums windows{layout_, groups_, work_->tables.exposures.values(), threads_};
        windows.add_powers(object_.plane(0), weight);
        if (one_pass_)
            windows.add_values(object_sum_.plane(0), overlap_.values());
        else if (!layout_.model.subpixel)
            std::ranges::copy(weight, overlap_.values().begin());
        for (std::size_t m = 0; m < modes_; ++m)
            each_pixel(frame_, [out = Out{&sum[m * frame_.size()], 1UL * frame_.columns}, h = probe_sums_.plane(m),
                                p = probe_.plane(m), u = overlap_.plane(0)](int r, int c) {
                store(out[r], c, load(h[r], c) - load(p[r], c) * load(u[r], c));
            });
        if (coupling() != nullptr) coupling()->add_up(joint_sums_.values());
        correct_probe(sum, weight, constraints);
    }

    void extrapolate(float momentum) override {
        const std::size_t columns = size().stacked().columns;
        each_row(size().stacked(), [&](int r) {
            extrapolate_values({object_.plane(0)[r], columns}, {last_object_.plane(0)[r], columns}, momentum);
        });
        extrapolate_values(modes(), last_probe_.values(), momentum);
    }

    std::vector<double> take_residuals() override { return std::exchange(residuals_, {}); }

private:
    /// The exit waves are not here, but with the work, in its own order.
    std::span<float> floats_of(Field field) {
        FrameTables& tables = work_->tables;
        const std::size_t modes_end = layout_.model.wave_size();
        const std::array arrays{as_floats(object_.values()),
                                as_floats(last_object_.values()),
                                as_floats(modes()),
                                as_floats(last_probe_.values()),
                                std::span<float>(),
                                illumination_.values(),
                                as_floats(tables.shift_fits.values()),
                                as_floats(tables.exposures.values()),
                                background_.values(),
                                as_floats(probe_.values().subspan(modes_end)),
                                as_floats(tables.shape_weights.values()),
                                as_floats(tables.fits.values()),
                                background_sums_.values(),
                                as_floats(probe_sums_.values().subspan(modes_end)),
                                as_floats(tables.weight_sums.values())};
        static_assert(arrays.size() == all_fields.size());
        return arrays.at(static_cast<std::size_t>(field));
    }

    std::span<Complex> modes() { return probe_.values().first(layout_.model.wave_size()); }

    [[nodiscard]] Coupling* coupling() const { return layout_.border.coupling; }

    /// Threads take rows a band at a time, and a small image is one band.
    template <class Visit>
    void each_row(Shape shape, const Visit& visit) const {
        const int band = divide_up(1 << 14, shape.columns);
        parallel_for(divide_up(shape.rows, band), threads_, [&](std::size_t item, int /*worker*/) {
            const int first = static_cast<int>(item) * band;
            for (int r = first; r < std::min(first + band, shape.rows); ++r) visit(r);
        });
    }

    void update_groups(std::span<const Group> groups, WaveUpdate update) {
        parallel_for(
            groups.size(), threads_,
            [&](std::size_t g, int worker) {
                work_->update(groups[g], object_.plane(0), update, worker);
                if (coupling() != nullptr) coupling()->poll();
            },
            [&](std::size_t g, int worker, Stripe stripe) {
                const auto [row, column, shape] = groups[g].patch;
                work_->drain_object_sums(shape, object_sum_.from(row, column), illumination_.from(row, column), worker,
                                         stripe.from(row));
                if (update.corrects_probe) work_->drain_probe_sums(worker, stripe);
                if (update.background_floor > 0) work_->drain_background_sums(worker, stripe);
            });
    }

    void sum_exit_waves() {
        if (layout_.model.subpixel) work_->set_probe(probe_.values());
        // Backwards, so that the exit waves that were written last are read while some cache still has them.
        parallel_for(
            groups_.size(), threads_,
            [&](std::size_t g, int worker) {
                work_->add_probe_terms(groups_[groups_.size() - 1 - g], object_.plane(0), worker);
            },
            [&](std::size_t /*g*/, int worker, Stripe stripe) { work_->drain_probe_sums(worker, stripe); });
        work_->take_probe_sums(probe_sums_.values().first(layout_.model.wave_size()));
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

    void correct_probe(std::span<const Complex> sum, std::span<const float> weight, const Constraints& constraints) {
        const int reach = layout_.model.subpixel ? 1 : 0;
        each_row(frame_, [&](int r) {
            const auto row = [&](int by) { return &weight[frame_.index(std::clamp(r + by, 0, frame_.rows - 1), 0)]; };
            const std::array rows{row(-reach), row(0), row(reach)};
            std::vector<float> near(frame_.columns + 2);
            for (int c = 0; c < frame_.columns; ++c) near[c + 1] = std::max({rows[0][c], rows[1][c], rows[2][c]});
            for (int c = 0; c < frame_.columns; ++c) {
                const float divisor = std::max({near[c + 1 - reach], near[c + 1], near[c + 1 + reach]});
                const float step = divisor > 0 ? 1 / divisor : 0;
                const bool inside = constraints.supports(frame_, r, c);
                for (std::size_t i = frame_.index(r, c); i < sum.size(); i += frame_.size())
                    probe_.values()[i] = inside ? probe_.values()[i] + sum[i] * step : 0;
            }
        });
    }

    Ledger& ledger_;
    Layout layout_;
    Shape frame_ = layout_.model.frame;
    std::size_t modes_ = layout_.model.modes;
    int threads_;
    std::vector<Group> groups_ = make_groups(layout_);
    Ledger::Entry index_entry_{ledger_, size().frames* index_bytes_per_frame};
    std::unique_ptr<FrameWork> work_;
    Planes<Complex> object_{ledger_, size().stacked()};
    Planes<Complex> last_object_{ledger_, size().stacked()};
    Planes<Complex> object_sum_{ledger_, size().stacked()};
    Planes<float> illumination_{ledger_, size().stacked()};
    Planes<Complex> probe_{ledger_, frame_, 1UL * layout_.model.probe_planes()};
    Planes<Complex> last_probe_{ledger_, frame_, modes_};
    Planes<Complex> probe_sums_{ledger_, frame_, 1UL * layout_.model.probe_planes()};  ///< H, and the shapes' sums
    Planes<Complex> overlap_{ledger_, frame_};                                         ///< U
    Planes<float> joint_sums_{ledger_, frame_, 2 * modes_ + 1};                        ///< as a Coupling gets them
    Planes<float> background_{ledger_, frame_, layout_.model.background ? 1UL : 0};
    Planes<float> background_sums_{ledger_, frame_, layout_.model.background ? 2UL : 0};
    bool one_pass_ = false;  ///< whether the last update of the exit waves found H
    float slices_ = 1;       ///< that it went through
    std::vector<double> residuals_;
};

}  // namespace

std::size_t footprint(const ProblemSize& size, DeviceBudget budget) {
    const Shape frame = size.model.frame;
    const std::size_t sums = 8 * size.stacked().size() + 36 * size.border_pixels + 16 * size.model.wave_size() +
                             12 * frame.size() +
                             (size.model.background ? (12 + 8 * useful_threads(size, budget)) * frame.size() : 0);
    const auto work_bytes =
        budget.fuse && fusable(frame) && !size.model.propagates() ? fused_work_bytes : general_work_bytes;
    return field_bytes(size) + size.frames * (4 * frame.size() + index_bytes_per_frame) + sums +
           work_bytes(size, useful_threads(size, budget));
}

std::unique_ptr<Stages> make_stages(const Layout& layout, DeviceBudget budget, Ledger& ledger,
                                    std::optional<int> lanes) {
    return checked(layout, std::make_unique<CpuStages>(layout, budget, ledger, lanes.value_or(widest_lanes())));
}

}  // namespace ptycho::cpu
