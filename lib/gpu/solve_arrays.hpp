#pragma once

#include <cstddef>
#include <vector>

#include "gpu/batching.hpp"
#include "gpu/buffers.hpp"
#include "model/stages.hpp"

namespace ptycho::gpu {

/// Does not wait for queued work.
template <class To, class From>
Array<To> copy_of(Device& device, const std::vector<From>& values) {
    static_assert(sizeof(To) == sizeof(From));
    Array<To> buffer(device, values.size());
    device.upload_aside(buffer, 0, values.data(), buffer.bytes());
    return buffer;
}

/// What a solve keeps on the device from one batch to the next, apart from the frames.
struct SolveArrays {
    SolveArrays(const Layout& layout, Device& on)
        : device(on), size(layout.size()), windows(copy_of<FrameWindow>(on, layout.windows)) {}

    /// Of no frames yet.
    [[nodiscard]] Batch batch() const {
        return {model.frame.rows,
                model.frame.columns,
                static_cast<int>(pixels),
                model.modes,
                model.shapes,
                size.object.rows,
                size.object.columns,
                0,
                0,
                model.subpixel ? 1 : 0,
                model.background ? 1 : 0,
                0};
    }

    Device& device;
    ProblemSize size;
    ForwardModel model = size.model;
    std::size_t pixels = model.frame.size();
    std::size_t probe_values = pixels * model.probe_planes();
    int slices = probe_slices(size);
    int frame_groups = over(device, divide_up<std::size_t>(pixels, THREAD_VALUES)).x;

    Array<FrameWindow> windows;
    Array<FrameExposure> exposures = copy_of<FrameExposure>(device, std::vector<Exposure>(size.frames));
    Array<Complex> shape_weights = zeroed<Complex>(device, size.frames* model.shapes);
    Array<float> background = zeroed<float>(device, model.background ? pixels : 0);

    Array<Complex> object = zeroed<Complex>(device, size.stacked().size());
    Array<Complex> last_object = zeroed<Complex>(device, object.count());
    Array<Complex> probe = zeroed<Complex>(device, probe_values);  ///< the modes, and then the shapes
    Array<Complex> last_probe = zeroed<Complex>(device, model.wave_size());
    /// Scaled so that its bare inverse transform is the probe.
    Array<Complex> probe_spectrum = zeroed<Complex>(device, model.subpixel ? probe_values : 0);

    Array<Complex> object_sum = zeroed<Complex>(device, object.count());  ///< after the object's update, the terms of U
    Array<float> illumination = zeroed<float>(device, object.count());
    Array<Complex> probe_sums = zeroed<Complex>(device, slices* probe_values);    ///< [slice][plane][pixel]
    Array<Complex> window_sums = zeroed<Complex>(device, slices * 2UL * pixels);  ///< [slice][U, W][pixel]
    Array<Complex> background_sums = zeroed<Complex>(device, model.background ? slices* pixels : 0);
    Array<float> frame_terms = zeroed<float>(device, size.frames* terms_per_frame(model));  ///< [frame][term]
    Array<float> shares = zeroed<float>(device, 1UL * frame_terms.count() * frame_groups);  ///< [frame][term][group]
};

}  // namespace ptycho::gpu
