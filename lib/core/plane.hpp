#pragma once

#include <span>

#include "core/array.hpp"

namespace ptycho {

/// A value that is linear in a place.
struct Plane {
    Point centre;
    double level = 0;  ///< at the centre
    Point slope;

    [[nodiscard]] double at(Point place) const { return level + slope.dot(place - centre); }
};

/// The weighted least-squares plane through values that come one by one. Sums of several may be added, number by
/// number.
struct PlaneFit {
    double weight = 0;
    Point place;
    double row_row = 0;
    double row_column = 0;
    double column_column = 0;
    double value = 0;
    Point moment;

    void add(Point at, double its_value, double its_weight = 1) {
        weight += its_weight;
        place = place + at * its_weight;
        row_row += its_weight * at.row * at.row;
        row_column += its_weight * at.row * at.column;
        column_column += its_weight * at.column * at.column;
        value += its_weight * its_value;
        moment = moment + at * (its_weight * its_value);
    }

    /// Along a direction in which the places hardly spread, it is level.
    [[nodiscard]] Plane plane() const {
        if (weight <= 0) return {};
        const Point centre = place * (1 / weight);
        const double spread = row_row + column_column - place.dot(centre);
        const double ridge = 1e-6 * spread + 1e-12 * (row_row + column_column) + 1e-100;
        const double down = row_row - place.row * centre.row + ridge;
        const double across = column_column - place.column * centre.column + ridge;
        const double cross = row_column - place.row * centre.column;
        const Point side = moment - centre * value;
        return {centre, value / weight,
                Point{across * side.row - cross * side.column, down * side.column - cross * side.row} *
                    (1 / (down * across - cross * cross))};
    }
};

inline std::span<double> as_doubles(std::span<PlaneFit> fits) {
    return {reinterpret_cast<double*>(fits.data()), fits.size_bytes() / sizeof(double)};
}

}  // namespace ptycho
