#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "gpu/batching.hpp"
#include "gpu/border_exchange.hpp"
#include "gpu/counts.hpp"
#include "gpu/frame_store.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/launch.hpp"
#include "model/sweep.hpp"

namespace ptycho::gpu {
namespace {

static_assert(sizeof(ShiftFit) == FIT_TERMS * sizeof(float));

template <class To, class From>
Array<To> copy_of(Device& device, const std::vector<From>& values) {
    static_assert(sizeof(To) == sizeof(From));
    Array<To> buffer(device, values.size());
    device.upload_aside(buffer, 0, values.data(), buffer.bytes());
    return buffer;
}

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
/// one wait for the kernels of another. The operators work on the batch in hand.
class GpuStages final : public Stages, private WaveOperators {
public:
    GpuStages(const Layout& layout, DeviceBudget budget, Device& device)
        : Stages(layout.size()),
          device_(device),
          fused_(fuses(model_, budget)),
          slots_(batch_frames(size(), budget, device.card().cache_bytes)),
          windows_(copy_of<FrameWindow>(device, layout.windows)),
          border_batches_(divide_up<std::size_t>(layout.border.frames, slots_)) {
        const auto [rows, columns] = model_.frame;
        if (fused_) twiddles_ = copy_of<Complex>(device, twiddle_table());
        if (!fused_ || model_.subpixel) batch_fft_ = device.plan_fft({rows, columns, model_.modes * slots_});
        if (model_.subpixel) probe_fft_ = device.plan_fft({rows, columns, model_.modes});
        if (layout.border.coupling != nullptr) exchange_.emplace(layout, device);
        TileIndex index = index_tiles(layout, slots_);
        tiles_ = copy_of<ObjectTile>(device, index.tiles);
        tile_slots_ = copy_of<int>(device, index.slots);
        first_tiles_ = std::move(index.first_tile);
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        for_each_piece(first * model_.frame.size(), amplitudes, model_.frame.size() * slots_,
                       [&](auto... piece) { add_amplitudes(piece...); });
    }

    void write(Field field, std::size_t first, std::span<const float> values) override {
        if (field != Field::exit_waves)
            return device_.upload(buffer_of(field), sizeof(float) * first, values.data(), values.size_bytes());
        for_each_piece(first, values, 2 * model_.wave_size() * slots_,
                       [&](auto... piece) { frames_.write_exit_waves(piece...); });
    }

    void read(Field field, std::size_t first, std::span<float> values) override {
        if (field == Field::shift_sums) return read_shift_sums(first, values);
        if (field != Field::exit_waves)
            return device_.download(buffer_of(field), sizeof(float) * first, values.data(), values.size_bytes());
        for_each_piece(first, values, 2 * model_.wave_size() * slots_,
                       [&](auto... piece) { frames_.read_exit_waves(piece...); });
    }

    void reset() override {
        launch<Kernel::copy_scaled>(device_, over_values(object_), object_, last_object_, object_.count(), 1.0F);
        launch<Kernel::copy_scaled>(device_, over_values(probe_), probe_, last_probe_, probe_.count(), 1.0F);
        frames_.zero_exit_waves();
    }

    void move_windows(std::span<const Window> windows) override {
        device_.upload(windows_, 0, windows.data(), windows.size_bytes());
    }

    void update_exit_waves(WaveUpdate update) override {
        if (recorded_ == history_length) fetch_history();
        transform_probe();
        clear(device_, object_sum_);
        clear(device_, illumination_);
        const FrameUse use{.reads_amplitudes = true, .reads_waves = update.reflection != 0, .writes_waves = true};
        const auto update_batch = [&](std::size_t b) {
            with_batch(b, use, [&] { fused_ ? sweep_fused(update) : sweep_exit_waves(*this, model_, update); });
        };
        for (std::size_t b = 0; b < border_batches_; ++b) update_batch(b);
        if (exchange_) exchange_->start(object_sum_, illumination_);
        for (std::size_t b = border_batches_; b < batches_; ++b) {
            update_batch(b);
            if (exchange_) exchange_->advance();
        }
        if (exchange_) exchange_->finish(object_sum_, illumination_);
        launch<Kernel::sum_residual>(device_, {}, residuals_, frame_groups_ * slots_, history_, recorded_++);
    }

    void update_object(const Constraints& constraints) override {
        const int count = object_.count();
        launch<Kernel::peak_illumination>(device_, {device_.group_size(), 1}, illumination_, count, peaks_);
        if (exchange_) exchange_->share_peak(peaks_);
        launch<Kernel::divide_object>(device_, over(device_, count), object_sum_, illumination_, peaks_, object_, count,
                                      object_inertia, constraints.least_amplitude, constraints.most_amplitude);
    }

    void update_probe(const Constraints& constraints) override {
        transform_probe();
        clear(device_, probe_sums_);
        clear(device_, probe_weights_);
        for (std::size_t b = 0; b < batches_; ++b)
            with_batch(b, {.reads_waves = true}, [&] { sweep_probe(*this, model_); });
        launch<Kernel::merge_probe_slices>(device_, pixels(1), batch_, slices_, probe_sums_, probe_weights_);
        if (model_.subpixel) probe_fft_->run(probe_sums_, Direction::inverse);
        if (exchange_) exchange_->add_up_probe(probe_sums_, probe_weights_);
        launch<Kernel::correct_probe>(device_, pixels(1), batch_, probe_sums_, probe_weights_, probe_,
                                      constraints.support_per_row, constraints.support_per_column);
    }

    void extrapolate(float momentum) override {
        launch<Kernel::extrapolate_values>(device_, over_values(object_), object_, last_object_, object_.count(),
                                           momentum);
        launch<Kernel::extrapolate_values>(device_, over_values(probe_), probe_, last_probe_, probe_.count(), momentum);
    }

    std::vector<double> take_residuals() override {
        fetch_history();
        return std::exchange(fetched_, {});
    }

private:
    [[nodiscard]] const Buffer& buffer_of(Field field) const {
        const auto buffers = std::to_array<const Buffer*>(
            {&object_, &last_object_, &probe_, &last_probe_, nullptr, &illumination_, &fits_});
        static_assert(buffers.size() == all_fields.size());
        return *buffers.at(static_cast<std::size_t>(field));
    }

    void read_shift_sums(std::size_t first, std::span<float> values) {
        std::vector<ShiftFit> parts(fits_.bytes() / sizeof(ShiftFit));
        device_.download(fits_, 0, parts.data(), fits_.bytes());
        std::vector<ShiftFit> fits(parts.size() / FIT_GROUPS);
        for (std::size_t i = 0; i < parts.size(); ++i) fits[i / FIT_GROUPS] += parts[i];
        std::copy_n(&as_floats(fits)[first], values.size(), values.begin());
    }

    [[nodiscard]] Grid pixels(int layers) const { return over(device_, model_.frame.size(), layers); }
    [[nodiscard]] Grid over_values(const Array<Complex>& array) const { return over(device_, array.count()); }

    [[nodiscard]] int frames_in(std::size_t batch) const {
        return static_cast<int>(std::min<std::size_t>(slots_, size().frames - batch * slots_));
    }

    /// From the batch's value `at` on. Its frames go to the store together, when the last has come.
    void add_amplitudes(std::size_t batch, std::size_t at, std::span<const float> amplitudes) {
        ArrivingBatch& arriving = arriving_[batch];
        arriving.amplitudes.resize(frames_in(batch) * model_.frame.size());
        std::ranges::copy(amplitudes, &arriving.amplitudes[at]);
        arriving.arrived += amplitudes.size();
        if (arriving.arrived < arriving.amplitudes.size()) return;
        const int strip_columns = model_.frame.columns / (fused_ ? frame_groups_ : 1);
        frames_.set_counts(batch, pack_counts(arriving.amplitudes, model_.frame, strip_columns));
        arriving_.erase(batch);
    }

    /// Takes a batch in hand for some work.
    template <class Work>
    void with_batch(std::size_t batch, FrameUse use, const Work& work) {
        batch_.first = static_cast<int>(batch) * slots_;
        batch_.count = frames_in(batch);
        frames_.with_batch(batch, use, [&](const FrameBuffers& frames) {
            in_hand_ = &frames;
            work();
        });
    }
    [[nodiscard]] const Array<Complex>& psi() const { return in_hand_->exit_waves; }
    [[nodiscard]] const Array<Complex>& probes() const { return model_.subpixel ? shifted_probes_ : probe_; }

    /// sweep_exit_waves, with the FFT passes inside three kernels.
    void sweep_fused(WaveUpdate update) {
        const Grid grid{frame_groups_, batch_.count};
        if (model_.subpixel) form_probes();
        launch<Kernel::reflect_rows>(device_, grid, batch_, windows_, probes(), object_, psi(), twiddles_,
                                     update.reflection);
        launch<Kernel::project_columns>(device_, grid, batch_, in_hand_->counts, in_hand_->count_bytes, psi(),
                                        twiddles_, residuals_, update.poisson_floor);
        launch<Kernel::finish_rows>(device_, grid, batch_, windows_, probes(), object_, psi(), twiddles_,
                                    update.relaxation);
        gather_object();
        if (update.fit_shifts) add_shift_sums();
    }

    void form_probes() override {
        launch<Kernel::ramp_probe>(device_, pixels(slots_), batch_, windows_, probe_spectrum_, shifted_probes_);
        batch_fft_->run(shifted_probes_, Direction::inverse);
    }
    void add_probe_sums() override {
        batch_fft_->run(shifted_probes_, Direction::forward);
        gather_probe(shifted_probes_);
    }
    void transmit(WaveUpdate update) override {
        launch<Kernel::reflect_waves>(device_, pixels(slots_), batch_, windows_, probes(), object_, psi(), waves_,
                                      update.reflection);
    }
    void transmit_back() override {
        launch<Kernel::probe_gradient>(device_, pixels(batch_.count), batch_, windows_, object_, psi(),
                                       shifted_probes_);
    }
    void correlate() override { gather_probe(psi()); }
    void add_shift_sums() override {
        launch<Kernel::fit_shifts>(device_, {FIT_GROUPS, batch_.count}, batch_, windows_, probes(), object_, psi(),
                                   fits_);
    }
    void propagate(Direction direction) override { batch_fft_->run(waves_, direction); }
    void project(WaveUpdate update) override {
        launch<Kernel::project_modulus>(device_, pixels(batch_.count), batch_, in_hand_->counts, in_hand_->count_bytes,
                                        waves_, residuals_, update.poisson_floor);
    }
    void finish(WaveUpdate update) override {
        launch<Kernel::finish_waves>(device_, pixels(batch_.count), batch_, windows_, probes(), object_, psi(), waves_,
                                     update.reflection, update.relaxation);
        gather_object();
    }

    void gather_object() {
        const int* const first_tile = &first_tiles_[batch_.first / slots_];
        launch<Kernel::gather_object>(device_, {first_tile[1] - first_tile[0], TILE_SIZE / device_.group_size()},
                                      batch_, windows_, tiles_, first_tile[0], tile_slots_, probes(), psi(),
                                      object_sum_, illumination_);
    }
    void gather_probe(const Array<Complex>& terms) {
        launch<Kernel::gather_probe>(device_, pixels(slices_), batch_, windows_, object_, terms, slices_, probe_sums_,
                                     probe_weights_);
    }

    /// The spectrum is scaled so that its bare inverse transform is the probe.
    void transform_probe() {
        if (!model_.subpixel) return;
        launch<Kernel::copy_scaled>(device_, over_values(probe_), probe_, probe_spectrum_, probe_.count(),
                                    1 / static_cast<float>(model_.frame.size()));
        probe_fft_->run(probe_spectrum_, Direction::forward);
    }

    void fetch_history() {
        std::vector<float> values(history_length);
        device_.download(history_, 0, values.data(), history_.bytes());
        fetched_.insert(fetched_.end(), values.begin(), values.begin() + std::exchange(recorded_, 0));
    }

    Device& device_;
    ForwardModel model_ = size().model;
    bool fused_;
    int frame_groups_ = over(device_, model_.frame.size() / (fused_ ? THREAD_VALUES : 1)).x;  ///< that project a frame
    int slots_;
    int slices_ = probe_slices(size());
    std::size_t batches_ = divide_up<std::size_t>(size().frames, slots_);
    Batch batch_{.rows = model_.frame.rows,
                 .columns = model_.frame.columns,
                 .pixels = static_cast<int>(model_.frame.size()),
                 .modes = model_.modes,
                 .object_rows = size().object.rows,
                 .object_columns = size().object.columns,
                 .first = 0,
                 .count = 0,
                 .subpixel = model_.subpixel ? 1 : 0};
    const FrameBuffers* in_hand_ = nullptr;
    Array<FrameWindow> windows_;
    Array<Complex> object_ = zeroed<Complex>(device_, size().object.size());
    Array<Complex> last_object_ = zeroed<Complex>(device_, object_.count());
    Array<Complex> object_sum_ = zeroed<Complex>(device_, object_.count());
    Array<float> illumination_ = zeroed<float>(device_, object_.count());
    Array<float> peaks_ = zeroed<float>(device_, device_.group_size());
    Array<Complex> probe_ = zeroed<Complex>(device_, model_.wave_size());
    Array<Complex> last_probe_ = zeroed<Complex>(device_, model_.wave_size());
    Array<Complex> probe_sums_ = zeroed<Complex>(device_, slices_* model_.wave_size());  ///< [slice][mode][pixel]
    Array<float> probe_weights_ = zeroed<float>(device_, slices_* model_.frame.size());  ///< [slice][pixel]
    Array<Complex> probe_spectrum_ = zeroed<Complex>(device_, model_.subpixel ? model_.wave_size() : 0);
    Array<Complex> shifted_probes_ = zeroed<Complex>(device_, model_.subpixel ? slots_* model_.wave_size() : 0);
    Array<Complex> waves_ = zeroed<Complex>(device_, fused_ ? 0 : slots_* model_.wave_size());
    Array<float> residuals_ = zeroed<float>(device_, 1UL * slots_ * frame_groups_);  ///< [slot][group]
    Array<float> history_ = zeroed<float>(device_, history_length);
    Array<float> fits_ = zeroed<float>(device_, FIT_GROUPS* describe(Field::shift_sums, size()).floats);
    Array<Complex> twiddles_;
    std::unique_ptr<FftPlan> batch_fft_;
    std::unique_ptr<FftPlan> probe_fft_;
    Array<ObjectTile> tiles_;
    Array<int> tile_slots_;
    std::vector<int> first_tiles_;
    std::map<std::size_t, ArrivingBatch> arriving_;
    FrameStore frames_{size(), static_cast<std::size_t>(slots_), device_};
    std::size_t border_batches_;  ///< the first ones, which hold the border's frames
    std::optional<BorderExchange> exchange_;
    int recorded_ = 0;
    std::vector<double> fetched_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Layout& layout, DeviceBudget budget, Device& device) {
    return checked(layout, std::make_unique<GpuStages>(layout, budget, device));
}

}  // namespace ptycho::gpu
