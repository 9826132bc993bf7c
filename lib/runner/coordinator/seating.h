#pragma once

#include "lib/core/file.h"
#include "lib/results/manifest.h"

namespace shakedown {

/// The text of each file. Throws at one that describes no fabric.
Strings read_topologies(const std::vector<Path>& files);

/// Sets each host's leaf from the manifest's topology, and warns of those that it lacks.
void seat_hosts(Manifest& manifest);

}  // namespace shakedown
