#pragma once

#include <string>
#include <vector>

#include "picture/canvas.hpp"

namespace ptycho {

/// The dots along the longer side of a panel as it is drawn.
inline constexpr int panel_side = 640;

struct Panel {
    std::string title;
    Canvas image;
    Point pixel_m;  ///< sets the aspect and the scale bar; zero for square pixels and no bar
};

/// The largest of 1, 2 or 5 times a power of ten that does not exceed `most`.
double round_number_below(double most);

/// A grey panel from black at the lowest values to white at the highest, with that range in its title.
/// `outliers` is the share of the values that may be clipped at each end.
Panel grey_panel(const std::string& title, const Image<float>& values, Point pixel_m, double outliers);

/// The panels side by side, each resampled to the same size.
Canvas arrange(const std::vector<Panel>& panels);

}  // namespace ptycho
