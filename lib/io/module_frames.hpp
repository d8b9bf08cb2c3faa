#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/frame_dataset.hpp"
#include "io/frame_stack.hpp"

namespace ptycho::h5 {

/// The frames of a virtual dataset that joins detector modules, read from its sources with one file open at a time.
/// HDF5 would keep them all open, and give the fill value for any that it could not open.
class ModuleFrames {
public:
    /// Null if a mapping changes the shape of its part of a frame.
    static std::unique_ptr<ModuleFrames> of(const Dataset& dataset, int depth);

    /// Why a frame cannot be read; empty if it can.
    [[nodiscard]] const std::string& absence(std::size_t frame) const { return absences_[absence_of_[frame]]; }
    /// Pixels that no module fills become NaN.
    void read(std::span<const FrameRequest> requests, Region region, const PixelRules& rules, int threads);

private:
    /// The rows and columns of a mapping.
    struct Module {
        std::size_t stack;
        Selection to;
        Selection from;
    };
    struct Part {
        std::size_t module;
        std::uint32_t frame;
    };
    struct Wanted {
        std::vector<std::uint32_t> frames;
        std::vector<float*> pixels;
    };

    void add(const Mapping& mapping, const Extent& shape, std::size_t stack);
    void read_module(const Module& module, const Wanted& wanted, Region region, const PixelRules& rules, int threads);

    std::vector<FrameStack> stacks_;
    std::vector<Module> modules_;
    std::vector<std::vector<Part>> parts_;  ///< by frame
    std::vector<std::string> absences_{""};
    std::vector<std::size_t> absence_of_;
};

}  // namespace ptycho::h5
