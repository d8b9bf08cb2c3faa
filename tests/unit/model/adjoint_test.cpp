// Dot-product tests, <A x, y> = <x, A^H y>, of each linear operator. They isolate it by the choice of input to the
// Stages, and so test a back end's fused passes as well as its general path.
#include <cmath>
#include <complex>
#include <memory>
#include <vector>

#include "backend_under_test.hpp"
#include "catch.hpp"
#include "core/random.hpp"
#include "devices/backends.hpp"
#include "verify/comparison.hpp"

namespace ptycho {
namespace {

using Vector = std::vector<Complex>;

/// A back end's Stages, with seeded vectors for their fields.
class AdjointRig {
public:
    explicit AdjointRig(reference::Problem problem)
        : backend_(backends::open(backend_under_test())),
          stages_(backend_->make_stages(problem.layout, problem.budget)) {
        problem.given.clear();
        problem.load(*stages_);
    }

    Stages* operator->() { return stages_.get(); }

    [[nodiscard]] Vector filled(Field field, Complex value) const {
        return Vector(describe(field, stages_->size()).floats / 2, value);  // NOLINT(modernize-return-braced-init-list)
    }
    /// Of random phases, and of moduli from `least` to 1.
    Vector noise(Field field, double least = 0.2) {
        Vector values = filled(field, 0);
        for (Complex& value : values) value = Complex(std::polar(random_.between(least, 1), random_.between(0, 6.3)));
        return values;
    }
    Vector read(Field field) {
        Vector values = filled(field, 0);
        stages_->read(field, 0, as_floats(values));
        return values;
    }
    void set(const Vector& object, const Vector& probe, const Vector& exit_waves) {
        stages_->write(Field::object, 0, as_floats(object));
        stages_->write(Field::probe, 0, as_floats(probe));
        stages_->write(Field::exit_waves, 0, as_floats(exit_waves));
    }
    /// Pi is then linear. It keeps that share of the spectrum, as not measured, and zeroes the rest, as dark.
    void mask(double share) {
        std::vector<float> amplitudes(stages_->size().frames * stages_->size().model.frame.size());
        for (float& amplitude : amplitudes) amplitude = random_.uniform() < share ? -1 : 0;
        stages_->set_amplitudes(0, amplitudes);
    }

    /// P_j O_j, which a projection that keeps everything leaves as the exit waves.
    Vector transmitted(const Vector& object, const Vector& probe) {
        mask(1);
        set(object, probe, filled(Field::exit_waves, 0));
        stages_->update_exit_waves({});
        return read(Field::exit_waves);
    }
    /// y - Pi(y), which a full reflection about a black object gives. It also gathers the object's sums of that.
    Vector reflected(const Vector& probe, const Vector& y) {
        set(filled(Field::object, 0), probe, y);
        stages_->update_exit_waves({.reflection = 1});
        return read(Field::exit_waves);
    }

private:
    std::unique_ptr<Backend> backend_;
    std::unique_ptr<Stages> stages_;
    Random random_{11};
};

std::complex<double> inner_product(const Vector& a, const Vector& b) {
    std::complex<double> sum;
    for (std::size_t i = 0; i < a.size(); ++i) sum += std::complex<double>(std::conj(a[i]) * b.at(i));
    return sum;
}

/// Of n random terms, a product is about |A x| |y| / sqrt(n), and a wrong adjoint is off by as much. Rounding is off
/// by some 1e-6 of that, after up to six FFTs in float32.
void check_adjoint(const Vector& x, const Vector& of_x, const Vector& y, const Vector& of_y) {
    const double typical =
        std::sqrt(std::abs(inner_product(of_x, of_x) * inner_product(y, y)) / static_cast<double>(y.size()));
    REQUIRE(typical > 1);
    CHECK(std::abs(inner_product(of_x, y) - inner_product(x, of_y)) <= 2e-5 * typical);
}

/// Odd sizes with and without shifts, in part-filled batches, and a size that every back end fuses. They are among
/// the awkward problems, whose FFT kernels a driver has compiled already.
reference::Problem adjoint_problem(int which) { return reference::awkward_problems().at(which); }

TEST_CASE("the probe's update is the adjoint of shifting it and transmitting it", "[backend][adjoint]") {
    const auto problem = adjoint_problem(GENERATE(0, 1, 4, 7));
    const bool shift_alone = GENERATE(true, false);
    INFO(problem.name << (shift_alone ? ", through no sample" : ""));
    AdjointRig rig(problem);
    const Vector object = shift_alone ? rig.filled(Field::object, 1) : rig.noise(Field::object, 1);
    const Vector x = rig.noise(Field::probe);
    const Vector y = rig.noise(Field::exit_waves);
    const Vector of_x = rig.transmitted(object, x);

    // From a dark probe, the update is A^H y / W. An object of modulus 1 makes W the number of frames.
    rig.set(object, rig.filled(Field::probe, 0), y);
    rig->update_probe({});
    Vector of_y = rig.read(Field::probe);
    for (Complex& value : of_y) value *= static_cast<float>(problem.layout.windows.size());
    check_adjoint(x, of_x, y, of_y);
}

TEST_CASE("the object's update is the adjoint of transmitting through it", "[backend][adjoint]") {
    const auto problem = adjoint_problem(GENERATE(0, 1, 4, 7));
    INFO(problem.name);
    AdjointRig rig(problem);
    const Vector probe = rig.noise(Field::probe);
    const Vector x = rig.noise(Field::object);
    const Vector y = rig.noise(Field::exit_waves);
    const Vector of_x = rig.transmitted(x, probe);

    // A projection that keeps nothing leaves y. From a black object, the update is then A^H y / (illumination + e).
    rig.mask(0);
    rig.reflected(probe, y);
    rig->update_object({});
    Vector of_y = rig.read(Field::object);
    const std::vector<float> illumination = rig->illumination().values;
    const float inertia = object_inertia * std::ranges::max(illumination);
    for (std::size_t i = 0; i < of_y.size(); ++i) of_y[i] *= illumination[i] + inertia;
    check_adjoint(x, of_x, y, of_y);
}

TEST_CASE("propagating back from the detector is the adjoint of propagating to it", "[backend][adjoint]") {
    const auto problem = adjoint_problem(GENERATE(0, 1, 4, 5, 7));  // 5 is in the near field
    INFO(problem.name);
    AdjointRig rig(problem);
    // With the ways there and back F and B, 1 - B M F is its own adjoint for a random mask M only if B is F's.
    rig.mask(0.5);
    const Vector probe = rig.noise(Field::probe);
    const Vector x = rig.noise(Field::exit_waves);
    const Vector y = rig.noise(Field::exit_waves);
    const Vector of_x = rig.reflected(probe, x);
    check_adjoint(x, of_x, y, rig.reflected(probe, y));
    // It is also a projection, so neither way scales: <x, A x> = <A x, A x>, about half of <x, x>.
    CHECK(inner_product(x, of_x).real() == Approx(inner_product(of_x, of_x).real()).epsilon(1e-5));
    CHECK(inner_product(x, of_x).real() / inner_product(x, x).real() == Approx(0.5).margin(0.02));
}

}  // namespace
}  // namespace ptycho
