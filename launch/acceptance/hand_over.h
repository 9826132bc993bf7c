#pragma once

#include "launch/acceptance/pass.h"

namespace shakedown {

/// Where the bundle of a run's folder goes. Throws if a file that is no bundle is there already.
Path bundle_of(const Path& folder);

/// Lists the checksums of the working folder's files, and packs it. Throws, leaving any earlier bundle, if it
/// cannot.
void write_bundle();

/// Writes the reports and the bundle, says what is left to do, and returns the verdict's code.
int hand_over(const Session& session, const Report& report);

/// A command that retests these hosts from where the user is, whether or not the programs are installed.
std::string retest_command(const Session& session, const Report& report, const Strings& hosts);

/// The commands that drain what failed, retest it, and accept the rest.
void print_next_commands(const Session& session, const Report& report);

/// Writes the interim report and prints its faults, so that repairs can begin during the long stages. Those
/// are gaps in it, so it is never a PASS. A problem with it stops nothing.
void report_so_far(const Session& session);

}  // namespace shakedown
