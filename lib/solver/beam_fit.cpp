#include "solver/beam_fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/inverse.hpp"
#include "optics/focus.hpp"
#include "solver/position_map.hpp"

namespace ptycho {
namespace {

constexpr double flux_step = 0.2;
constexpr float background_step = 0.2F;
constexpr double shape_step = 0.15;
constexpr float least_flux = 1e-3F;

std::complex<double> product_of(std::span<const Complex> a, std::span<const Complex> b) {
    std::complex<double> sum;
    for (std::size_t i = 0; i < a.size(); ++i)
        sum += Complex(a[i].real() * b[i].real() + a[i].imag() * b[i].imag(),
                       a[i].real() * b[i].imag() - a[i].imag() * b[i].real());
    return sum;
}

/// The first mode with small changes of phase: a tilt, a defocus, the other tilt, and so on. Each has a little of the
/// next ones, since the fit cannot find what the shapes have no part of.
Probe first_shapes(const Image<Complex>& mode, int count) {
    Probe shapes(count, mode);
    for_each_pixel(mode.shape, [&](int r, int c) {
        const double y = 2.0 * r / mode.shape.rows - 1;
        const double x = 2.0 * c / mode.shape.columns - 1;
        const std::array phases{
            x, 3 * (x * x + y * y), y, 3 * x * y, 3 * (x * x - y * y), 9 * x * x * x, 9 * y * y * y, 9 * x * x * y};
        for (int k = 0; k < count; ++k) {
            const double phase =
                phases.at(k) + 0.5 * phases.at((k + 2) % phases.size()) + 0.2 * phases.at((k + 1) % phases.size());
            shapes[k](r, c) *= Complex(0, static_cast<float>(phase));
        }
    });
    return shapes;
}

template <class T>
void push_on(std::vector<T>& now, std::vector<T>& before, float momentum) {
    for (std::size_t i = 0; i < now.size(); ++i) now[i] += momentum * (now[i] - std::exchange(before[i], now[i]));
}

/// With a little more on its diagonal, as two shapes may come to be alike.
Image<double> damped_inverse(Image<double> matrix) {
    for (int k = 0; k < matrix.shape.rows; ++k) matrix(k, k) = 1.01 * matrix(k, k) + 1e-30;
    return inverse(std::move(matrix));
}

}  // namespace

BeamFit::BeamFit(const Layout& layout, std::span<const std::uint32_t> frames, const Probe& probe, Beam start,
                 std::span<const std::uint32_t> left_out)
    : coupling_(layout.border.coupling),
      frames_(frames.begin(), frames.end()),
      left_out_(layout.windows.size()),
      now_(std::move(start)) {
    const ForwardModel& model = layout.model;
    for (const Window& at : layout.windows)
        corners_px_.push_back({1.0 * layout.object.row + at.row, 1.0 * layout.object.column + at.column});
    for (const auto j : left_out) left_out_[j] = true;
    if (model.flux) now_.flux.resize(left_out_.size(), 1);
    if (model.background && now_.background.values.empty()) now_.background = Image<float>(model.frame);
    now_.weights.resize(left_out_.size() * now_.shapes.size());
    if (const std::size_t known = now_.shapes.size(); std::cmp_less(known, model.shapes)) {
        std::vector<float> weights(left_out_.size() * model.shapes);
        for (std::size_t j = 0; j < left_out_.size(); ++j)
            std::ranges::copy(now_.weights_of(j), &weights[j * model.shapes]);
        const Probe fresh = first_shapes(probe.front(), model.shapes);
        now_.shapes.insert(now_.shapes.end(), fresh.begin() + static_cast<std::ptrdiff_t>(known), fresh.end());
        now_.weights = std::move(weights);
    }
    before_ = now_;
}

double BeamFit::say(std::size_t frame) const { return left_out_[frame] ? 0 : now_.flux.empty() ? 1 : now_.flux[frame]; }

void BeamFit::write(Stages& stages) const {
    std::vector<Exposure> exposures(left_out_.size());
    for (std::size_t j = 0; j < exposures.size(); ++j)
        exposures[j] = {now_.flux.empty() ? 1 : now_.flux[j], static_cast<float>(say(j))};
    stages.write(Field::exposures, 0, as_floats(exposures));
    stages.write(Field::background, 0, now_.background.values);
    for (std::size_t k = 0; k < now_.shapes.size(); ++k)
        stages.write(Field::shapes, 2 * k * now_.shapes[k].values.size(), as_floats(now_.shapes[k].values));
    stages.write(Field::shape_weights, 0, as_floats(std::vector<Complex>(now_.weights.begin(), now_.weights.end())));
}

void BeamFit::step(Stages& stages, bool with_shapes, bool centred) {
    if (!now_.background.values.empty()) step_background(stages);
    if (!now_.varies()) return;
    const auto fits = stages.read_all<FrameFit>(Field::frame_sums);
    if (with_shapes && !now_.shapes.empty()) step_shapes(stages, fits, centred);
    if (!now_.flux.empty()) step_flux(fits);
}

void BeamFit::extrapolate(float momentum) {
    push_on(now_.flux, before_.flux, momentum);
    for (float& flux : now_.flux) flux = std::max(flux, least_flux);
    push_on(now_.background.values, before_.background.values, momentum);
    for (float& counts : now_.background.values) counts = std::max(counts, 0.0F);
    for (std::size_t k = 0; k < now_.shapes.size(); ++k)
        push_on(now_.shapes[k].values, before_.shapes[k].values, momentum);
    push_on(now_.weights, before_.weights, momentum);
}

void BeamFit::propagate_shapes(Point area_px2) {
    before_.shapes = now_.shapes = propagated(std::move(now_.shapes), area_px2);
}

// The total stays, as the object takes up a common factor.
void BeamFit::step_flux(std::span<const FrameFit> fits) {
    std::array<double, 2> totals{};
    for (std::size_t j = 0; j < fits.size(); ++j) {
        totals[0] += say(j);
        const double factor =
            1 + (fits[j].power > 0 ? flux_step * std::clamp(fits[j].gain / fits[j].power, -1.0F, 1.0F) : 0);
        now_.flux[j] *= static_cast<float>(factor * factor);
        totals[1] += say(j);
    }
    add_up<double>(totals);
    for (float& flux : now_.flux) flux = std::max(flux * static_cast<float>(totals[0] / totals[1]), least_flux);
}

void BeamFit::step_background(Stages& stages) {
    auto sums = stages.read_all<float>(Field::background_sums);
    add_up<float>(sums);
    for (std::size_t i = 0; i < now_.background.values.size(); ++i)
        if (float& counts = now_.background.values[i]; sums[2 * i + 1] > 0)
            counts = std::max(counts + background_step * sums[2 * i] / sums[2 * i + 1], 0.0F);
}

// A tilt of the beam that follows the position cannot be told from a curved phase of the object. A beam drifts with
// time, so the weights may follow a slow axis of the scan, but not what is left of the positions beside that.
void BeamFit::remove_scan_pattern() {
    std::vector<Point> times(frames_.size());
    std::ranges::transform(frames_, times.begin(), [](std::uint32_t j) { return Point{1.0 * j, 0}; });
    const PositionMap progress = PositionMap::of(times, corners_px_, coupling_);
    std::vector<Point> places(frames_.size());
    for (std::size_t j = 0; j < places.size(); ++j) places[j] = corners_px_[j] - progress.at(times[j]);
    const std::size_t count = now_.shapes.size();
    std::vector<PlaneFit> fits(count);
    for (std::size_t i = 0; i < now_.weights.size(); ++i) fits[i % count].add(places[i / count], now_.weights[i]);
    add_up(as_doubles(fits));
    for (std::size_t k = 0; k < count; ++k) {
        const Point slope = fits[k].plane().slope;
        for (std::size_t j = 0; j < places.size(); ++j)
            now_.weights[j * count + k] -= static_cast<float>(slope.dot(places[j]));
    }
}

// Least squares for the weights and for the shapes, each with the other fixed. In its normal equations the object
// counts as uniform under a frame, at that frame's transmission. From weights of 0, the first steps are a power
// iteration towards the leading singular vectors of the frames' own corrections of the probe.
void BeamFit::step_shapes(Stages& stages, std::span<const FrameFit> fits, bool centred) {
    const auto count = static_cast<int>(now_.shapes.size());
    const std::size_t pixels = now_.shapes.front().values.size();
    const auto probe = stages.read_all<Complex>(Field::probe);
    const auto first_mode = std::span(probe).first(pixels);
    const double photons = product_of(probe, probe).real();
    const auto weight_sums = stages.read_all<Complex>(Field::weight_sums);
    auto shape_sums = stages.read_all<Complex>(Field::shape_sums);
    add_up(as_floats(shape_sums));

    Image<double> gram({count, count});
    for_each_pixel(gram.shape,
                   [&](int k, int l) { gram(k, l) = product_of(now_.shapes[k].values, now_.shapes[l].values).real(); });
    gram = damped_inverse(gram);

    // The last row has the sums of the moves, and then the number of frames.
    Image<double> totals({count + 1, count + 1});
    std::vector<double> moves(now_.weights.size());
    for (std::size_t j = 0; j < fits.size(); ++j) {
        const double transmission = fits[j].power / photons;
        const auto move = std::span(moves).subspan(j * count, count);
        for_each_pixel(gram.shape, [&](int k, int l) {
            move[k] += gram(k, l) * weight_sums[j * count + l].real() / (transmission + 1e-6);
        });
        const auto weights = now_.weights_of(j);
        // With the moves in it, a shape cannot change by much more than itself.
        for_each_pixel(gram.shape, [&](int k, int l) {
            totals(k, l) += say(j) * transmission * (weights[k] * weights[l] + shape_step * move[k] * move[l]);
        });
        if (left_out_[j]) continue;
        for (int k = 0; k < count; ++k) totals(count, k) += move[k];
        ++totals(count, count);
    }
    add_up<double>(totals.values);
    for (std::size_t i = 0; i < moves.size(); ++i) {
        const double mean = centred ? totals(count, static_cast<int>(i % count)) / totals(count, count) : 0;
        now_.weights[i] += static_cast<float>(shape_step * (moves[i] - mean));
    }

    remove_scan_pattern();

    const Image<double> spread = damped_inverse(cropped(totals, {0, 0, gram.shape}));
    for (int k = 0; k < count; ++k) {
        std::vector<Complex>& shape = now_.shapes[k].values;
        for (int l = 0; l < count; ++l)
            for (std::size_t i = 0; i < pixels; ++i)
                shape[i] += static_cast<float>(shape_step * spread(k, l)) * shape_sums[l * pixels + i];
        // A part along the mode itself would be a flux, or a phase that no frame shows.
        const Complex along(product_of(first_mode, shape) / product_of(first_mode, first_mode).real());
        for (std::size_t i = 0; i < pixels; ++i) shape[i] -= along * first_mode[i];
    }
}

}  // namespace ptycho
