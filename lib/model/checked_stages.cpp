#include <cstdlib>
#include <utility>

#include "core/assert.hpp"
#include "model/stages.hpp"

namespace ptycho {
namespace {

class CheckedStages final : public Stages {
public:
    CheckedStages(const Layout& layout, std::unique_ptr<Stages> stages)
        : Stages(layout.size()), first_windows_(layout.windows), stages_(std::move(stages)) {
        PTYCHO_ASSERT(layout.model.subpixel ||
                      (layout.model.shapes == 0 && layout.model.margin_px == 0 && layout.model.slices == 1));
        for (const Window& at : layout.windows) {
            const Region reach = Region{at.row, at.column, layout.model.frame}.grown(layout.model.margin_px);
            PTYCHO_ASSERT(intersection(reach, {0, 0, layout.object.shape}) == reach);
        }
    }

    void set_amplitudes(std::size_t first, std::span<const float> amplitudes) override {
        const std::size_t pixels = size().model.frame.size();
        PTYCHO_ASSERT(amplitudes.size() % pixels == 0 && first + amplitudes.size() / pixels <= size().frames);
        stages_->set_amplitudes(first, amplitudes);
    }
    void write(Field field, std::size_t first, std::span<const float> values) override {
        PTYCHO_ASSERT(describe(field, size()).role != FieldRole::found);
        if (has_values(field, first, values.size())) changing().write(field, first, values);
    }
    void read(Field field, std::size_t first, std::span<float> values) override {
        if (has_values(field, first, values.size())) stages_->read(field, first, values);
    }
    void reset(bool with_exit_waves) override {
        changing().reset(with_exit_waves);
        has_exit_waves_ = with_exit_waves;
        was_reset_ = true;
    }
    void move_windows(std::span<const Window> windows) override {
        PTYCHO_ASSERT(windows.size() == first_windows_.size());
        for (std::size_t j = 0; j < windows.size(); ++j) {
            PTYCHO_ASSERT(std::abs(windows[j].row - first_windows_[j].row) <= size().model.margin_px);
            PTYCHO_ASSERT(std::abs(windows[j].column - first_windows_[j].column) <= size().model.margin_px);
        }
        changing().move_windows(windows);
    }
    void update_exit_waves(WaveUpdate update) override {
        PTYCHO_ASSERT(!update.fit_shifts || size().model.margin_px > 0);
        PTYCHO_ASSERT(update.stores ? has_exit_waves_ && !update.corrects_probe : update.reflection == 0);
        PTYCHO_ASSERT(update.background_floor == 0 || size().model.background);
        updating().update_exit_waves(update);
        last_ = update;
        follows_exit_waves_ = true;
    }
    void update_object(const Constraints& constraints) override {
        PTYCHO_ASSERT(follows_exit_waves_);
        updating().update_object(constraints);
        follows_object_ = true;
    }
    void update_probe(const Constraints& constraints) override {
        PTYCHO_ASSERT(last_.stores ? has_exit_waves_ : last_.corrects_probe && follows_object_);
        updating().update_probe(constraints);
    }
    void extrapolate(float momentum) override { updating().extrapolate(momentum); }
    std::vector<double> take_residuals() override { return stages_->take_residuals(); }

private:
    [[nodiscard]] bool has_values(Field field, std::size_t first, std::size_t count) const {
        const std::size_t plane = 2 * size().model.frame.size();
        PTYCHO_ASSERT(first + count <= describe(field, size()).floats);
        if (field == Field::exit_waves) PTYCHO_ASSERT(has_exit_waves_ && first % plane == 0 && count % plane == 0);
        return count > 0;
    }
    /// After any change, the object's sums no longer belong to the state.
    Stages& changing() {
        follows_exit_waves_ = follows_object_ = false;
        return *stages_;
    }
    Stages& updating() {
        PTYCHO_ASSERT(was_reset_);
        return changing();
    }

    std::vector<Window> first_windows_;
    std::unique_ptr<Stages> stages_;
    bool was_reset_ = false;
    bool has_exit_waves_ = false;
    bool follows_exit_waves_ = false;
    bool follows_object_ = false;
    WaveUpdate last_;
};

}  // namespace

std::unique_ptr<Stages> checked(const Layout& layout, std::unique_ptr<Stages> stages) {
    return std::make_unique<CheckedStages>(layout, std::move(stages));
}

}  // namespace ptycho
