#pragma once

#include <span>

namespace ptycho {

/// Joins one rank's part of a solve to the other ranks' parts. All make the same calls in the same order, poll aside.
class Coupling {
public:
    virtual ~Coupling() = default;

    /// Starts sending this rank's own sums, and does not wait. They are three floats a pixel, for each region of the
    /// layout's border in turn, row by row: the real and imaginary parts of sum conj(P) psi, and sum |P|^2.
    virtual void send_sums(std::span<const float> sums) = 0;
    /// Lets the messages advance. Any thread may call it.
    virtual void poll() = 0;
    /// Waits for the neighbours' own sums, in the same form. Regions may overlap, and each must be added.
    [[nodiscard]] virtual std::span<const float> receive_sums() = 0;

    /// These wait for all ranks.
    [[nodiscard]] virtual float largest(float value) = 0;
    virtual void add_up(std::span<float> values) = 0;
    virtual void add_up(std::span<double> values) = 0;
};

}  // namespace ptycho
