#pragma once

#include "lib/results/manifest.h"

namespace shakedown {

/// Sets each host's leaf from the manifest's topology, and warns of those that it lacks.
void seat_hosts(Manifest& manifest);

}  // namespace shakedown
