#include "gpu/gpu_stages.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "gpu/batching.hpp"
#include "gpu/border_exchange.hpp"
#include "gpu/buffers.hpp"
#include "gpu/counts.hpp"
#include "gpu/frame_store.hpp"
#include "gpu/fusion.hpp"

namespace ptycho::gpu {
namespace {

static_assert(sizeof(FrameWindow) == sizeof(Window) && sizeof(ShiftFit) == FIT_TERMS * sizeof(float));

template <class T>
Buffer copy_of(Device& device, const std::vector<T>& values) {
    Buffer buffer = device.allocate(values.size() * sizeof(T));
    device.upload_aside(buffer, 0, values.data(), buffer.bytes());
    return buffer;
}

/// Cuts values that start at `first` where the batches end, and calls visit(batch, start within it, piece).
template <class Float, class Visit>
void for_each_piece(std::size_t first, std::span<Float> values, std::size_t per_batch, const Visit& visit) {
    for (std::size_t at = first; at < first + values.size(); at += per_batch - at % per_batch)
        visit(at / per_batch, at % per_batch, block_of(values, at - first, per_batch - at % per_batch));
}

struct TiledBatch {
    Batch batch;
    int first_tile;
    int tiles;
};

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
          model_(layout.model),
          object_shape_(layout.object.shape),
          fused_(fuses(model_, budget)),
          frame_groups_(over(device, model_.frame.size() / (fused_ ? THREAD_VALUES : 1)).x),
          slots_(batch_frames(layout.size(), budget, device.card().cache_bytes)),
          slices_(probe_slices(layout.size())),
          places_(copy_of(device, layout.windows)),
          object_(zeroed(device, 2 * object_shape_.size())),
          last_object_(zeroed(device, 2 * object_shape_.size())),
          object_sum_(zeroed(device, 2 * object_shape_.size())),
          illumination_(zeroed(device, object_shape_.size())),
          peaks_(zeroed(device, device.group_size())),
          probe_(zeroed(device, 2 * model_.wave_size())),
          last_probe_(zeroed(device, 2 * model_.wave_size())),
          probe_sums_(zeroed(device, 2 * model_.wave_size() * slices_)),
          probe_weights_(zeroed(device, model_.frame.size() * slices_)),
          residuals_(zeroed(device, static_cast<std::size_t>(frame_groups_) * slots_)),
          history_(zeroed(device, history_length)),
          frames_(make_frame_store(layout.size(), slots_, device)),
          border_batches_(divide_up<std::size_t>(layout.border.frames, slots_)) {
        if (fused_)
            twiddles_ = copy_of(device, twiddle_table());
        else
            waves_ = zeroed(device, 2 * model_.wave_size() * slots_);
        if (!fused_ || model_.subpixel)
            batch_fft_ = device.plan_fft({model_.frame.rows, model_.frame.columns, model_.modes * slots_});
        if (model_.subpixel) {
            probe_spectrum_ = zeroed(device, 2 * model_.wave_size());
            shifted_probes_ = zeroed(device, 2 * model_.wave_size() * slots_);
            probe_fft_ = device.plan_fft({model_.frame.rows, model_.frame.columns, model_.modes});
        }
        if (model_.margin_px > 0) fits_ = zeroed(device, layout.windows.size() * FIT_GROUPS * FIT_TERMS);
        if (layout.border.coupling != nullptr) exchange_.emplace(layout, device);
        index_batches(layout);
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        for_each_piece(first * model_.frame.size(), amplitudes, model_.frame.size() * slots_,
                       [&](auto... piece) { add_amplitudes(piece...); });
    }

    void write(Field field, std::size_t first, std::span<const float> values) override {
        if (field != Field::exit_waves)
            return device_.upload(buffer_of(field), sizeof(float) * first, values.data(), values.size_bytes());
        for_each_piece(first, values, 2 * model_.wave_size() * slots_,
                       [&](auto... piece) { frames_->write_exit_waves(piece...); });
    }

    void read(Field field, std::size_t first, std::span<float> values) override {
        if (field == Field::shift_sums) return read_shift_sums(first, values);
        if (field != Field::exit_waves)
            return device_.download(buffer_of(field), sizeof(float) * first, values.data(), values.size_bytes());
        for_each_piece(first, values, 2 * model_.wave_size() * slots_,
                       [&](auto... piece) { frames_->read_exit_waves(piece...); });
    }

    void reset() override {
        device_.launch(Kernel::copy_scaled, over(device_, object_shape_.size()), object_, last_object_,
                       static_cast<int>(object_shape_.size()), 1.0F);
        device_.launch(Kernel::copy_scaled, over(device_, model_.wave_size()), probe_, last_probe_,
                       static_cast<int>(model_.wave_size()), 1.0F);
        frames_->zero_exit_waves();
    }

    void move_windows(std::span<const Window> windows) override {
        device_.upload(places_, 0, windows.data(), windows.size_bytes());
    }

    void update_exit_waves(WaveUpdate update) override {
        if (recorded_ == history_length) fetch_history();
        transform_probe();
        clear(device_, object_sum_);
        clear(device_, illumination_);
        const FrameUse use{.reads_amplitudes = true, .reads_waves = update.reflection != 0, .writes_waves = true};
        const auto update_batch = [&](std::size_t b) {
            frames_->with_batch(b, use, [&](const FrameBuffers& frames) { update_waves(batches_[b], frames, update); });
        };
        for (std::size_t b = 0; b < border_batches_; ++b) update_batch(b);
        if (exchange_) exchange_->start(object_sum_, illumination_);
        for (std::size_t b = border_batches_; b < batches_.size(); ++b) {
            update_batch(b);
            if (exchange_) exchange_->advance();
        }
        if (exchange_) exchange_->finish(object_sum_, illumination_);
        device_.launch(Kernel::sum_residual, {}, residuals_, frame_groups_ * slots_, history_, recorded_++);
    }

    void update_object(const Constraints& constraints) override {
        const auto count = static_cast<int>(object_shape_.size());
        device_.launch(Kernel::peak_illumination, {device_.group_size(), 1}, illumination_, count, peaks_);
        if (exchange_) exchange_->share_peak(peaks_);
        device_.launch(Kernel::divide_object, over(device_, count), object_sum_, illumination_, peaks_, object_, count,
                       object_inertia, constraints.least_amplitude, constraints.most_amplitude);
    }

    void update_probe(const Constraints& constraints) override {
        transform_probe();
        clear(device_, probe_sums_);
        clear(device_, probe_weights_);
        for (std::size_t b = 0; b < batches_.size(); ++b)
            frames_->with_batch(b, {.reads_waves = true}, [&](const FrameBuffers& frames) {
                add_to_probe_sums(batches_[b].batch, frames.exit_waves);
            });
        const Batch& any = batches_.front().batch;
        device_.launch(Kernel::merge_probe_slices, pixels(1), any, slices_, probe_sums_, probe_weights_);
        if (model_.subpixel) probe_fft_->run(probe_sums_, Direction::inverse);
        if (exchange_) exchange_->add_up_probe(probe_sums_, probe_weights_);
        device_.launch(Kernel::correct_probe, pixels(1), any, probe_sums_, probe_weights_, probe_,
                       constraints.support_per_row, constraints.support_per_column);
    }

    void extrapolate(float momentum) override {
        device_.launch(Kernel::extrapolate_values, over(device_, object_shape_.size()), object_, last_object_,
                       static_cast<int>(object_shape_.size()), momentum);
        device_.launch(Kernel::extrapolate_values, over(device_, model_.wave_size()), probe_, last_probe_,
                       static_cast<int>(model_.wave_size()), momentum);
    }

    std::vector<double> take_residuals() override {
        fetch_history();
        return std::exchange(fetched_, {});
    }

private:
    [[nodiscard]] const Buffer& buffer_of(Field field) const {
        const std::array<const Buffer*, all_fields.size()> buffers{&object_, &last_object_,  &probe_, &last_probe_,
                                                                   nullptr,  &illumination_, &fits_};
        return *buffers.at(static_cast<std::size_t>(field));
    }

    void read_shift_sums(std::size_t first, std::span<float> values) {
        if (values.empty()) return;
        std::vector<ShiftFit> parts(fits_.bytes() / sizeof(ShiftFit));
        device_.download(fits_, 0, parts.data(), fits_.bytes());
        std::vector<ShiftFit> fits(parts.size() / FIT_GROUPS);
        for (std::size_t i = 0; i < parts.size(); ++i) fits[i / FIT_GROUPS] += parts[i];
        std::copy_n(&as_floats(fits)[first], values.size(), values.begin());
    }

    [[nodiscard]] Grid pixels(int layers) const { return over(device_, model_.frame.size(), layers); }

    void index_batches(const Layout& layout) {
        const TileIndex index = index_tiles(layout, slots_);
        tiles_ = copy_of(device_, index.tiles);
        tile_slots_ = copy_of(device_, index.slots);
        const auto frames = static_cast<int>(layout.windows.size());
        for (int first = 0, b = 0; first < frames; first += slots_, ++b) {
            const Batch batch{.rows = model_.frame.rows,
                              .columns = model_.frame.columns,
                              .pixels = static_cast<int>(model_.frame.size()),
                              .modes = model_.modes,
                              .object_rows = object_shape_.rows,
                              .object_columns = object_shape_.columns,
                              .first = first,
                              .count = std::min(slots_, frames - first),
                              .subpixel = model_.subpixel ? 1 : 0};
            batches_.push_back({batch, index.first_tile[b], index.first_tile[b + 1] - index.first_tile[b]});
        }
    }

    /// From the batch's value `at` on. Its frames go to the store together, when the last has come.
    void add_amplitudes(std::size_t batch, std::size_t at, std::span<const float> amplitudes) {
        ArrivingBatch& arriving = arriving_[batch];
        arriving.amplitudes.resize(batches_.at(batch).batch.count * model_.frame.size());
        std::ranges::copy(amplitudes, &arriving.amplitudes[at]);
        arriving.arrived += amplitudes.size();
        if (arriving.arrived < arriving.amplitudes.size()) return;
        const int strip_columns = model_.frame.columns / (fused_ ? frame_groups_ : 1);
        frames_->set_counts(batch, pack_counts(arriving.amplitudes, model_.frame, strip_columns));
        arriving_.erase(batch);
    }

    /// Updates a batch's exit waves, and adds them to the object's sums.
    void update_waves(const TiledBatch& tiled, const FrameBuffers& frames, WaveUpdate update) {
        const Batch& batch = tiled.batch;
        const Buffer& psi = frames.exit_waves;
        const Buffer& probes = probes_for(batch);
        if (fused_)
            map_fused(batch, frames, probes, update);
        else
            map_with_library(batch, frames, probes, update);
        if (update.fit_shifts)
            device_.launch(Kernel::fit_shifts, {FIT_GROUPS, batch.count}, batch, places_, probes, object_, psi, fits_);
        device_.launch(Kernel::gather_object, {tiled.tiles, TILE_SIZE / device_.group_size()}, batch, places_, tiles_,
                       tiled.first_tile, tile_slots_, probes, psi, object_sum_, illumination_);
    }

    void map_fused(const Batch& batch, const FrameBuffers& frames, const Buffer& probes, WaveUpdate update) {
        const Grid grid{frame_groups_, batch.count};
        const Buffer& psi = frames.exit_waves;
        device_.launch(Kernel::reflect_rows, grid, batch, places_, probes, object_, psi, twiddles_, update.reflection);
        device_.launch(Kernel::project_columns, grid, batch, frames.counts, frames.count_bytes, psi, twiddles_,
                       residuals_, update.poisson_floor);
        device_.launch(Kernel::finish_rows, grid, batch, places_, probes, object_, psi, twiddles_, update.relaxation);
    }

    void map_with_library(const Batch& batch, const FrameBuffers& frames, const Buffer& probes, WaveUpdate update) {
        const Buffer& psi = frames.exit_waves;
        device_.launch(Kernel::reflect_waves, pixels(slots_), batch, places_, probes, object_, psi, waves_,
                       update.reflection);
        batch_fft_->run(waves_, Direction::forward);
        device_.launch(Kernel::project_modulus, pixels(batch.count), batch, frames.counts, frames.count_bytes, waves_,
                       residuals_, update.poisson_floor);
        batch_fft_->run(waves_, Direction::inverse);
        device_.launch(Kernel::finish_waves, pixels(batch.count), batch, places_, probes, object_, psi, waves_,
                       update.reflection, update.relaxation);
    }

    void add_to_probe_sums(const Batch& batch, const Buffer& psi) {
        if (model_.subpixel) {
            device_.launch(Kernel::probe_gradient, pixels(batch.count), batch, places_, object_, psi,
                           probes_for(batch));
            batch_fft_->run(shifted_probes_, Direction::forward);
        }
        device_.launch(Kernel::gather_probe, pixels(slices_), batch, places_, object_,
                       model_.subpixel ? shifted_probes_ : psi, slices_, probe_sums_, probe_weights_);
    }

    /// The spectrum is scaled so that its bare inverse transform is the probe.
    void transform_probe() {
        if (!model_.subpixel) return;
        device_.launch(Kernel::copy_scaled, over(device_, model_.wave_size()), probe_, probe_spectrum_,
                       static_cast<int>(model_.wave_size()), 1 / static_cast<float>(model_.frame.size()));
        probe_fft_->run(probe_spectrum_, Direction::forward);
    }

    const Buffer& probes_for(const Batch& batch) {
        if (!model_.subpixel) return probe_;
        device_.launch(Kernel::ramp_probe, pixels(slots_), batch, places_, probe_spectrum_, shifted_probes_);
        batch_fft_->run(shifted_probes_, Direction::inverse);
        return shifted_probes_;
    }

    void fetch_history() {
        std::vector<float> values(history_length);
        device_.download(history_, 0, values.data(), history_.bytes());
        fetched_.insert(fetched_.end(), values.begin(), values.begin() + std::exchange(recorded_, 0));
    }

    Device& device_;
    ForwardModel model_;
    Shape object_shape_;
    bool fused_;
    int frame_groups_;  ///< the groups that project one frame
    int slots_;
    int slices_;
    Buffer places_;
    Buffer object_;
    Buffer last_object_;
    Buffer object_sum_;
    Buffer illumination_;
    Buffer peaks_;
    Buffer probe_;
    Buffer last_probe_;
    Buffer probe_sums_;     ///< [slice][mode][pixel]
    Buffer probe_weights_;  ///< [slice][pixel]
    Buffer waves_;          ///< only if not fused
    Buffer twiddles_;       ///< only if fused
    Buffer residuals_;      ///< [slot][group]
    Buffer history_;
    std::unique_ptr<FftPlan> batch_fft_;
    Buffer probe_spectrum_;  ///< this and the next two exist only with sub-pixel shifts
    Buffer shifted_probes_;
    std::unique_ptr<FftPlan> probe_fft_;
    Buffer fits_;  ///< exists only with a margin
    Buffer tiles_;
    Buffer tile_slots_;
    std::vector<TiledBatch> batches_;
    std::map<std::size_t, ArrivingBatch> arriving_;
    std::unique_ptr<FrameStore> frames_;
    std::size_t border_batches_;  ///< the first ones, which hold the border's frames
    std::optional<BorderExchange> exchange_;
    int recorded_ = 0;
    std::vector<double> fetched_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Layout& layout, DeviceBudget budget, Device& device) {
    return std::make_unique<GpuStages>(layout, budget, device);
}

}  // namespace ptycho::gpu
