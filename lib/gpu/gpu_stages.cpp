#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "gpu/batch_work.hpp"
#include "gpu/batching.hpp"
#include "gpu/border_exchange.hpp"
#include "gpu/counts.hpp"
#include "gpu/frame_store.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/launch.hpp"

namespace ptycho::gpu {
namespace {

static_assert(sizeof(FrameFit) == FRAME_TERMS * sizeof(float) && sizeof(ShiftFit) == SHIFT_TERMS * sizeof(float));

/// Cuts values that start at `first` where the batches end, and calls visit(batch, start within it, piece).
template <class Float, class Visit>
void for_each_piece(std::size_t first, std::span<Float> values, std::size_t per_batch, const Visit& visit) {
    for (std::size_t at = first; at < first + values.size(); at += per_batch - at % per_batch)
        visit(at / per_batch, at % per_batch, block_of(values, at - first, per_batch - at % per_batch));
}

/// A batch's type of counts is known only once all its frames have come.
struct ArrivingBatch {
    std::vector<float> amplitudes;
    std::size_t arrived = 0;
};

/// Unless the solve is coupled, the updates and the extrapolation only queue work, and do not wait. Nor does making
/// one wait for the kernels of another.
class GpuStages final : public Stages {
public:
    GpuStages(const Layout& layout, DeviceBudget budget, Device& device)
        : Stages(layout.size()),
          device_(device),
          slots_(batch_frames(size(), budget, device.card().cache_bytes)),
          arrays_(layout, device),
          work_(layout, arrays_, slots_, fuses(model_, budget)),
          border_batches_(divide_up<std::size_t>(layout.border.frames, slots_)) {
        if (model_.subpixel)
            probe_fft_ = device.plan_fft({model_.frame.rows, model_.frame.columns, model_.probe_planes()});
        if (layout.border.coupling != nullptr) exchange_.emplace(layout, device);
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        for_each_piece(first * model_.frame.size(), amplitudes, model_.frame.size() * slots_,
                       [&](auto... piece) { add_amplitudes(piece...); });
    }

    void write(Field field, std::size_t first, std::span<const float> values) override {
        if (field == Field::exit_waves)
            return for_each_piece(first, values, 2 * model_.wave_size() * slots_,
                                  [&](auto... piece) { frames_.write_exit_waves(piece...); });
        const Place place = place_of(field);
        device_.upload(*place.buffer, sizeof(float) * (place.first + first), values.data(), values.size_bytes());
    }

    void read(Field field, std::size_t first, std::span<float> values) override {
        if (field == Field::exit_waves)
            return for_each_piece(first, values, 2 * model_.wave_size() * slots_,
                                  [&](auto... piece) { frames_.read_exit_waves(piece...); });
        const Place place = place_of(field);
        if (place.buffer != &arrays_.frame_terms)
            return device_.download(*place.buffer, sizeof(float) * (place.first + first), values.data(),
                                    values.size_bytes());
        std::vector<float> terms(arrays_.frame_terms.count());
        device_.download(*place.buffer, 0, terms.data(), place.buffer->bytes());
        const std::size_t own = describe(field, size()).floats / size().frames;
        for (float& value : values) {
            value = terms[first / own * terms_per_frame(model_) + place.first + first % own];
            ++first;
        }
    }

    void reset(bool with_exit_waves) override {
        copy(arrays_.object, arrays_.last_object, 1);
        copy(arrays_.probe, arrays_.last_probe, 1);
        frames_.reset(with_exit_waves);
    }

    void move_windows(std::span<const Window> windows) override {
        device_.upload(arrays_.windows, 0, windows.data(), windows.size_bytes());
    }

    void update_exit_waves(WaveUpdate update) override {
        if (recorded_ == history_length) fetch_history();
        one_pass_ = update.corrects_probe;
        slices_ = static_cast<float>(update.stores ? 1 : model_.slices);
        transform_probe();
        clear(device_, arrays_.object_sum);
        clear(device_, arrays_.illumination);
        if (one_pass_) clear(device_, arrays_.probe_sums);
        if (update.background_floor > 0) clear(device_, arrays_.background_sums);

        const FrameUse use{
            .reads_amplitudes = true, .reads_waves = update.reflection != 0, .writes_waves = update.stores};
        const auto update_batch = [&](std::size_t b) {
            frames_.with_batch(b, use, [&](const FrameBuffers& frames) { work_.update(b, frames, update); });
        };
        for (std::size_t b = 0; b < border_batches_; ++b) update_batch(b);
        if (exchange_) exchange_->start(arrays_.object_sum, arrays_.illumination);
        for (std::size_t b = border_batches_; b < batches_; ++b) {
            update_batch(b);
            if (exchange_) exchange_->advance();
        }
        if (exchange_) exchange_->finish(arrays_.object_sum, arrays_.illumination);

        if (one_pass_) finish_probe_sums();
        if (update.background_floor > 0) add_slices(arrays_.background_sums, 1);
        const Array<float>& terms = arrays_.frame_terms;
        launch<Kernel::add_frame_terms>(device_, over(device_, terms.count()), arrays_.shares, arrays_.frame_groups,
                                        terms.count(), terms);
        launch<Kernel::sum_residual>(device_, {}, terms, terms_per_frame(model_), static_cast<int>(size().frames),
                                     history_, recorded_++);
    }

    void update_object(const Constraints& constraints) override {
        const int count = arrays_.object.count();
        const int groups = std::min(over(device_, divide_up<int>(count, THREAD_VALUES)).x, peaks_.count());
        launch<Kernel::find_peaks>(device_, {groups, 1}, arrays_.illumination, count, peaks_);
        launch<Kernel::find_peaks>(device_, {}, peaks_, groups, peak_);
        if (exchange_) exchange_->share_peak(peak_);
        launch<Kernel::divide_object>(device_, over(device_, count), arrays_.object_sum, arrays_.illumination, peak_,
                                      arrays_.object, count, object_inertia, slices_, constraints.least_amplitude,
                                      constraints.most_amplitude);
    }

    void update_probe(const Constraints& constraints) override {
        if (!one_pass_) {
            transform_probe();
            clear(device_, arrays_.probe_sums);
            for (std::size_t b = 0; b < batches_; ++b)
                frames_.with_batch(b, {.reads_waves = true},
                                   [&](const FrameBuffers& frames) { work_.add_probe_terms(b, frames); });
            finish_probe_sums();
        }
        Batch all = arrays_.batch();
        all.count = static_cast<int>(size().frames);
        launch<Kernel::gather_windows>(device_, over(device_, arrays_.pixels, arrays_.slices), all, arrays_.windows,
                                       arrays_.exposures, arrays_.object, arrays_.object_sum, one_pass_ ? 1 : 0,
                                       arrays_.slices, arrays_.window_sums);
        add_slices(arrays_.window_sums, 1);
        const Grid pixels = over(device_, arrays_.pixels);
        if (one_pass_ || !model_.subpixel)
            launch<Kernel::discount_probe_sums>(device_, pixels, all, arrays_.probe, arrays_.window_sums,
                                                one_pass_ ? 0 : 1, arrays_.probe_sums);
        if (exchange_) exchange_->add_up_probe(arrays_.probe_sums, arrays_.window_sums);
        launch<Kernel::correct_probe>(device_, pixels, all, arrays_.probe_sums, arrays_.window_sums, arrays_.probe,
                                      constraints.support_per_row, constraints.support_per_column);
    }

    void extrapolate(float momentum) override {
        for (const auto& [now, last] :
             {std::tie(arrays_.object, arrays_.last_object), std::tie(arrays_.probe, arrays_.last_probe)})
            launch<Kernel::extrapolate_values>(device_, over(device_, last.count()), now, last, last.count(), momentum);
    }

    std::vector<double> take_residuals() override {
        fetch_history();
        return std::exchange(fetched_, {});
    }

private:
    struct Place {
        const Buffer* buffer;
        std::size_t first = 0;  ///< in floats; among the frames' terms, within each frame's
    };

    [[nodiscard]] Place place_of(Field field) const {
        const SolveArrays& a = arrays_;
        const std::size_t shapes = 2 * model_.wave_size();
        const auto places = std::to_array<Place>({{&a.object},
                                                  {&a.last_object},
                                                  {&a.probe},
                                                  {&a.last_probe},
                                                  {nullptr},
                                                  {&a.illumination},
                                                  {&a.frame_terms, FRAME_TERMS},
                                                  {&a.exposures},
                                                  {&a.background},
                                                  {&a.probe, shapes},
                                                  {&a.shape_weights},
                                                  {&a.frame_terms},
                                                  {&a.background_sums},
                                                  {&a.probe_sums, shapes},
                                                  {&a.frame_terms, FIRST_WEIGHT_TERM}});
        static_assert(places.size() == all_fields.size());
        return places.at(static_cast<std::size_t>(field));
    }

    /// From the batch's value `at` on. Its frames go to the store together, when the last has come.
    void add_amplitudes(std::size_t batch, std::size_t at, std::span<const float> amplitudes) {
        ArrivingBatch& arriving = arriving_[batch];
        arriving.amplitudes.resize(std::min<std::size_t>(slots_, size().frames - batch * slots_) * model_.frame.size());
        std::ranges::copy(amplitudes, &arriving.amplitudes[at]);
        arriving.arrived += amplitudes.size();
        if (arriving.arrived < arriving.amplitudes.size()) return;
        frames_.set_counts(batch, pack_counts(arriving.amplitudes, model_.frame, work_.strip_columns()));
        arriving_.erase(batch);
    }

    void copy(const Array<Complex>& from, const Array<Complex>& to, float factor) {
        launch<Kernel::copy_scaled>(device_, over(device_, to.count()), from, to, to.count(), factor);
    }

    void add_slices(const Array<Complex>& sums, float factor) {
        const int count = sums.count() / arrays_.slices;
        launch<Kernel::add_slices>(device_, over(device_, count), sums, count, arrays_.slices, factor);
    }

    void transform_probe() {
        if (!model_.subpixel) return;
        copy(arrays_.probe, arrays_.probe_spectrum, 1 / static_cast<float>(arrays_.pixels));
        probe_fft_->run(arrays_.probe_spectrum, Direction::forward);
    }

    /// With sub-pixel shifts, they have been gathered as spectra.
    void finish_probe_sums() {
        add_slices(arrays_.probe_sums, model_.subpixel ? 1 / static_cast<float>(arrays_.pixels) : 1);
        if (model_.subpixel) probe_fft_->run(arrays_.probe_sums, Direction::inverse);
    }

    void fetch_history() {
        std::vector<float> values(history_length);
        device_.download(history_, 0, values.data(), history_.bytes());
        fetched_.insert(fetched_.end(), values.begin(), values.begin() + std::exchange(recorded_, 0));
    }

    Device& device_;
    ForwardModel model_ = size().model;
    int slots_;
    std::size_t batches_ = divide_up<std::size_t>(size().frames, slots_);
    SolveArrays arrays_;
    BatchWork work_;
    Array<float> peaks_ = zeroed<float>(device_, most_peak_groups);
    Array<float> peak_ = zeroed<float>(device_, 1);
    Array<float> history_ = zeroed<float>(device_, history_length);
    std::unique_ptr<FftPlan> probe_fft_;
    std::map<std::size_t, ArrivingBatch> arriving_;
    FrameStore frames_{size(), static_cast<std::size_t>(slots_), device_};
    std::size_t border_batches_;  ///< the first ones, which hold the border's frames
    std::optional<BorderExchange> exchange_;
    bool one_pass_ = false;  ///< whether the last update of the exit waves found H
    float slices_ = 1;       ///< that it went through
    int recorded_ = 0;
    std::vector<double> fetched_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Layout& layout, DeviceBudget budget, Device& device) {
    return checked(layout, std::make_unique<GpuStages>(layout, budget, device));
}

}  // namespace ptycho::gpu
