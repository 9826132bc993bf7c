#pragma once

#include "lib/core/text.h"
namespace shakedown {

/// Ends the mpirun that started this rank, if it runs on this host; otherwise does nothing. After MPI_Abort,
/// mpirun waits for every host's daemon to answer, and for a host that is gone that takes as long as TCP
/// takes to give up. Two signals in quick succession, like a second Ctrl-C, make it leave at once. The
/// daemons on other hosts then end their ranks, having lost it.
void end_own_mpirun();

/// For a program that was started with no launcher on a machine with several GPUs: replaces this process with
/// an mpirun of one rank for each. Returns if there are fewer than two.
void spread_over_gpus(const Strings& arguments);

}  // namespace shakedown
