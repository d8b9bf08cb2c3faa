#pragma once

#include <functional>

#include "config/config.hpp"
#include "scan/scan.hpp"

/// An earlier result's probe and object on this scan's grid. What does not suit the scan is an InputError.
namespace ptycho {

/// The probe of probe.file, with probe.modes modes. Resampling keeps its photons, but for those that no longer fit.
Probe stored_probe(const Config::ProbeStart& settings, const ScanGeometry& geometry);

/// Reads any region of the scan's grid from the file, which stays open. It is 1 where the file has nothing lit.
std::function<Image<Complex>(Region)> stored_object(const std::filesystem::path& file, const Scan& scan);

}  // namespace ptycho
