#include "model/stages.hpp"

#include "core/assert.hpp"

namespace ptycho {

void Stages::set_estimate(const Estimate& estimate, bool with_exit_waves) {
    PTYCHO_ASSERT(estimate.object.shape == size_.stacked() && std::ssize(estimate.probe) == size_.model.modes);
    write(Field::object, 0, as_floats(estimate.object.values));
    for (int m = 0; m < size_.model.modes; ++m) {
        PTYCHO_ASSERT(estimate.probe[m].shape == size_.model.frame);
        write(Field::probe, 2 * size_.model.frame.size() * m, as_floats(estimate.probe[m].values));
    }
    reset(with_exit_waves);
}

Estimate Stages::estimate() {
    Estimate estimate{Image<Complex>(size_.stacked()), Probe(size_.model.modes, Image<Complex>(size_.model.frame))};
    read(Field::object, 0, as_floats(estimate.object.values));
    for (int m = 0; m < size_.model.modes; ++m)
        read(Field::probe, 2 * size_.model.frame.size() * m, as_floats(estimate.probe[m].values));
    return estimate;
}

Image<float> Stages::illumination() {
    Image<float> image(size_.stacked());
    read(Field::illumination, 0, image.values);
    return image;
}

}  // namespace ptycho
