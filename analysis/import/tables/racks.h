#pragma once

#include "analysis/model/run.h"

namespace shakedown {

/// The racks of the hosts in `inputs`, from a table with the columns `host` and `rack`. Other hosts and
/// columns are passed over. Throws, naming the line, for a row that lacks either or that puts a host into a
/// second rack.
Racks read_racks(const Path& file, const Inputs& inputs);

}  // namespace shakedown
