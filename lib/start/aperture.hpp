#pragma once

#include "config/config.hpp"
#include "scan/scan.hpp"

/// The beam behind a described aperture, which must have a size. What cannot be modelled is an InputError.
namespace ptycho {

/// The centred frame that a lens gives with no sample, at 1 where it is bright. Its spot must fit the window at
/// `defocus_m`.
Image<float> lens_frame(const Config::Aperture& lens, const ScanGeometry& geometry, double defocus_m);

/// A plane wave of amplitude 1, `distance_m` behind a pinhole or slits on the window's centre.
Image<Complex> pinhole_beam(const Config::Aperture& pinhole, const ScanGeometry& geometry, double distance_m);

}  // namespace ptycho
