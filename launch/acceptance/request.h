#pragma once

#include "analysis/import/run_folder/record.h"
#include "launch/acceptance/launchers/launcher.h"
#include "lib/model/profile/profile.h"

namespace shakedown {

/// What the user asked of this call.
struct Request {
  AcceptOptions options;
  /// Those that were named.
  Strings hosts;
  std::optional<int> gpus;
  /// The one that `options` names.
  std::optional<Profile> profile;
  LauncherOptions launcher;
  std::optional<int> patience_s;
  std::string folder;
  bool start_anew = false;
  /// The text of each file that --topology named.
  Strings topologies;
  bool captures_topology = true;
  Strings retest;
  Strings without;
  /// It measures nothing new but retests, in the folder of an earlier run and with that run's options.
  bool continues = false;
  std::string cluster_name;
  bool dry_run = false;
};

/// Nothing, once it has answered --help or --version.
std::optional<Request> read_request(const Strings& arguments);

}  // namespace shakedown
