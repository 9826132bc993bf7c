#pragma once

#include "lib/core/file.h"
#include "lib/inventory/cluster.h"

namespace shakedown {

/// Adds the ports and what the operating system says about the machine under `root`. Reads only.
void add_system_snapshot(Host& host, const Path& root = "/");

}  // namespace shakedown
