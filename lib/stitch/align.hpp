#pragma once

#include <vector>

#include "stitch/tile.hpp"

namespace ptycho {

/// A solve leaves a shift, a phase ramp and a scale free, each shared or mirrored by its probe. All tiles saw the
/// same beam, so matching their probes brings them to common values. Returns the merged probe.
Probe align_by_probes(std::vector<Tile>& tiles);

}  // namespace ptycho
