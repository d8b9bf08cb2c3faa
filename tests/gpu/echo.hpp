#pragma once

#include <span>
#include <vector>

#include "core/coupling.hpp"

/// Neighbours whose sums are the same as the rank's own.
class Echo : public ptycho::Coupling {
public:
    void send_sums(std::span<const float> sums) override { sums_.assign(sums.begin(), sums.end()); }
    void poll() override {}
    std::span<const float> receive_sums() override { return sums_; }
    float largest(float value) override { return value; }
    void add_up(std::span<float> /*values*/) override {}
    void add_up(std::span<double> /*values*/) override {}

private:
    std::vector<float> sums_;
};
