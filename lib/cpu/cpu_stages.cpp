#include <algorithm>
#include <utility>

#include "core/threads.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/frame_work.hpp"

namespace ptycho::cpu {
namespace {

void extrapolate_values(std::span<Complex> now, std::span<Complex> before, float momentum) {
    for (std::size_t i = 0; i < now.size(); ++i) now[i] += momentum * (now[i] - std::exchange(before[i], now[i]));
}

/// A bound on a frame's windows and its place in a group, were it to have a group to itself.
constexpr std::size_t index_bytes_per_frame = 160;

/// More threads than this would find no group to work on.
int useful_threads(const ProblemSize& size, DeviceBudget budget) {
    return static_cast<int>(std::min<std::size_t>(budget.threads, divide_up<std::size_t>(size.frames, 8)));
}

/// An iteration reads the exit waves twice and writes them once.
class CpuStages final : public Stages {
public:
    CpuStages(const Layout& layout, DeviceBudget budget, Ledger& ledger, int lanes)
        : Stages(layout.size()),
          ledger_(ledger),
          layout_(layout),
          threads_(useful_threads(size(), budget)),
          work_(budget.fuse && fusable(frame_) ? fused_work(layout_, threads_, ledger, lanes)
                                               : general_work(layout_, threads_, ledger)) {}

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        work_->set_amplitudes(first, amplitudes);
    }

    void write(Field field, std::size_t first, std::span<const float> values) override {
        if (field != Field::exit_waves) return static_cast<void>(std::ranges::copy(values, &floats_of(field)[first]));
        for (std::size_t at = 0; at < values.size(); at += 2 * frame_.size())
            work_->write_exit_wave((first + at) / (2 * frame_.size()), reinterpret_cast<const Complex*>(&values[at]));
    }

    void read(Field field, std::size_t first, std::span<float> values) override {
        if (field != Field::exit_waves)
            return static_cast<void>(std::copy_n(&floats_of(field)[first], values.size(), values.begin()));
        for (std::size_t at = 0; at < values.size(); at += 2 * frame_.size())
            work_->read_exit_wave((first + at) / (2 * frame_.size()), reinterpret_cast<Complex*>(&values[at]));
    }

    void reset() override {
        std::ranges::copy(object_.values(), last_object_.values().begin());
        std::ranges::copy(probe_.values(), last_probe_.values().begin());
        work_->zero_exit_waves();
    }

    void move_windows(std::span<const Window> windows) override { std::ranges::copy(windows, layout_.windows.begin()); }

    void update_exit_waves(WaveUpdate update) override {
        if (update.fit_shifts) fits_.clear();
        work_->set_probe(probe_.values());
        each_row(size().object, [&](int r) {
            std::fill_n(object_sum_.plane(0)[r], size().object.columns, Complex{});
            std::fill_n(illumination_.plane(0)[r], size().object.columns, 0.0F);
        });
        residuals_.push_back(0);
        const auto interior =
            std::ranges::find_if(groups_, [&](const Group& g) { return g.frames.front() >= layout_.border.frames; });
        update_groups({groups_.begin(), interior}, update);
        if (coupling() != nullptr) coupling()->send_sums(border_sums());
        update_groups({interior, groups_.end()}, update);
        if (coupling() != nullptr) add_border_sums(coupling()->receive_sums());
    }

    void update_object(const Constraints& constraints) override {
        const Shape shape = layout_.object.shape;
        std::vector<float> peaks(shape.rows);
        each_row(shape,
                 [&](int r) { peaks[r] = std::ranges::max(std::span(illumination_.plane(0)[r], shape.columns)); });
        const float peak = std::ranges::max(peaks);
        const float inertia = object_inertia * (coupling() != nullptr ? coupling()->largest(peak) : peak);
        each_row(shape, [&](int r) {
            Complex* object = object_.plane(0)[r];
            const Complex* sum = object_sum_.plane(0)[r];
            const float* weight = illumination_.plane(0)[r];
            for (int c = 0; c < shape.columns; ++c) object[c] = (sum[c] + inertia * object[c]) / (weight[c] + inertia);
            if (!constraints.bounds_object()) return;
            for (int c = 0; c < shape.columns; ++c) object[c] = constraints.bounded(object[c]);
        });
    }

    void update_probe(const Constraints& constraints) override {
        if (layout_.model.subpixel) work_->set_probe(probe_.values());
        // Backwards, so that the exit waves that were written last are read while some cache still has them.
        parallel_for(
            groups_.size(), threads_,
            [&](std::size_t g, int worker) {
                work_->add_probe_terms(groups_[groups_.size() - 1 - g], object_.plane(0), worker);
            },
            [&](std::size_t /*g*/, int worker, Stripe stripe) { work_->drain_probe_sums(worker, stripe); });
        const std::span sum(reinterpret_cast<Complex*>(probe_sums_.values().data()), layout_.model.wave_size());
        const std::span weight = probe_sums_.values().last(frame_.size());
        work_->take_probe_sums(sum, weight);
        if (coupling() != nullptr) coupling()->add_up(probe_sums_.values());
        correct_probe(sum, weight, constraints);
    }

    void extrapolate(float momentum) override {
        const std::size_t columns = size().object.columns;
        each_row(size().object, [&](int r) {
            extrapolate_values({object_.plane(0)[r], columns}, {last_object_.plane(0)[r], columns}, momentum);
        });
        extrapolate_values(probe_.values(), last_probe_.values(), momentum);
    }

    std::vector<double> take_residuals() override { return std::exchange(residuals_, {}); }

private:
    /// The exit waves are not here, but with the work, in its own order.
    std::span<float> floats_of(Field field) {
        const std::array arrays{as_floats(object_.values()), as_floats(last_object_.values()),
                                as_floats(probe_.values()),  as_floats(last_probe_.values()),
                                std::span<float>(),          illumination_.values(),
                                as_floats(fits_.values())};
        static_assert(arrays.size() == all_fields.size());
        return arrays.at(static_cast<std::size_t>(field));
    }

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
        std::vector<double> residuals(groups.size());
        parallel_for(
            groups.size(), threads_,
            [&](std::size_t g, int worker) {
                residuals[g] = work_->update(groups[g], object_.plane(0), update, fits_.values(), worker);
                if (coupling() != nullptr) coupling()->poll();
            },
            [&](std::size_t g, int worker, Stripe stripe) {
                const auto [row, column, shape] = groups[g].patch;
                work_->drain_object_sums(shape, object_sum_.from(row, column), illumination_.from(row, column), worker,
                                         stripe.from(row));
            });
        for (const double residual : residuals) residuals_.back() += residual;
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

    [[nodiscard]] float largest_near(std::span<const float> weight, int r, int c) const {
        float most = 0;
        for (int y = std::max(r - 1, 0); y <= std::min(r + 1, frame_.rows - 1); ++y)
            for (int x = std::max(c - 1, 0); x <= std::min(c + 1, frame_.columns - 1); ++x)
                most = std::max(most, weight[frame_.index(y, x)]);
        return most;
    }

    void correct_probe(std::span<const Complex> sum, std::span<const float> weight, const Constraints& constraints) {
        const bool subpixel = layout_.model.subpixel;
        const std::span probe = probe_.values();
        for_each_pixel(frame_, [&](int r, int c) {
            const std::size_t pixel = frame_.index(r, c);
            const float divisor =
                subpixel ? largest_near(weight, r, c) * static_cast<float>(frame_.size()) : weight[pixel];
            for (std::size_t i = pixel; i < probe.size(); i += frame_.size()) {
                if (divisor > 0) probe[i] = (subpixel ? probe[i] : 0) + sum[i] / divisor;
                if (!constraints.supports(frame_, r, c)) probe[i] = 0;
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
    Planes<Complex> object_{ledger_, size().object};
    Planes<Complex> last_object_{ledger_, size().object};
    Planes<Complex> object_sum_{ledger_, size().object};
    Planes<float> illumination_{ledger_, size().object};
    Planes<Complex> probe_{ledger_, frame_, modes_};
    Planes<Complex> last_probe_{ledger_, frame_, modes_};
    Planes<float> probe_sums_{ledger_, frame_, 2 * modes_ + 1};  ///< as a Coupling gets them
    Planes<ShiftFit> fits_{ledger_, {1, 1}, layout_.model.margin_px > 0 ? size().frames : 0};
    std::vector<double> residuals_;
};

}  // namespace

std::size_t footprint(const ProblemSize& size, DeviceBudget budget) {
    const Shape frame = size.model.frame;
    const std::size_t sums =
        8 * size.object.size() + 36 * size.border_pixels + 8 * size.model.wave_size() + 4 * frame.size();
    const auto work_bytes = budget.fuse && fusable(frame) ? fused_work_bytes : general_work_bytes;
    return field_bytes(size) + size.frames * (4 * frame.size() + index_bytes_per_frame) + sums +
           work_bytes(size, useful_threads(size, budget));
}

std::unique_ptr<Stages> make_stages(const Layout& layout, DeviceBudget budget, Ledger& ledger,
                                    std::optional<int> lanes) {
    return checked(layout, std::make_unique<CpuStages>(layout, budget, ledger, lanes.value_or(widest_lanes())));
}

}  // namespace ptycho::cpu
