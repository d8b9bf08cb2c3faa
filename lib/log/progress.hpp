#pragma once

#include <string>

#include "core/stopwatch.hpp"

namespace ptycho {

/// Shows how far a task is and the time left: as a bar on a terminal, and as occasional plain lines elsewhere.
class Progress {
public:
    /// `share` runs from 0 to 1 over the whole task.
    void show(const std::string& activity, double share);
    /// Clears the bar, before a result is printed to the same terminal.
    void end() const;

private:
    Stopwatch watch_;
    double shown_share_ = 0;
    double shown_at_s_ = 0;
};

}  // namespace ptycho
