#pragma once

#include <optional>
#include <string>
#include <vector>

#include "picture/canvas.hpp"

namespace ptycho {

/// The dots along the longer side of a panel as it is drawn.
inline constexpr int panel_side = 640;

/// Where a grey panel has no value.
inline constexpr Colour no_value_colour{214, 224, 236};

struct Panel {
    std::string title;
    Canvas image;
    Point pixel_m;  ///< sets the aspect and the scale bar; zero for square pixels and no bar
    std::optional<Interval> greys = std::nullopt;  ///< the values of black and white
    bool has_hues = false;                         ///< for a phase
};

/// The largest of 1, 2 or 5 times a power of ten that does not exceed `most`.
double round_number_below(double most);

/// A grey panel from black at the lowest values to white at the highest, with that range in its title.
/// `outliers` is the share of the values that may be clipped at each end. Those that are not finite are left out.
Panel grey_panel(const std::string& title, const Image<float>& values, Point pixel_m, double outliers);

/// The panels side by side, each resampled to the same size, under the heading if there is one.
Canvas arrange(const std::vector<Panel>& panels, std::string_view heading = {});

}  // namespace ptycho
