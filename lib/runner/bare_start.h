#pragma once

#include "lib/runner/program.h"

namespace shakedown {

/// For a program that was started with no launcher on a machine with several GPUs: replaces this process with
/// an mpirun of one rank for each. Returns if there are fewer than two.
void spread_over_gpus(const Strings& arguments);

}  // namespace shakedown
