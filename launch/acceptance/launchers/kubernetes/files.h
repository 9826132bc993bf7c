#pragma once

// Carries files between the run folder and the pod in which mpirun runs, so that no volume need be shared.

#include "launch/acceptance/launchers/kubernetes/kubectl.h"

namespace shakedown {

/// A word of a command. The full path of a file becomes a relative one, under the pod's working folder.
std::string as_in_the_pod(const std::string& word);

/// Gives the pod the others' addresses by host, the ranks' variables, and the files that `program` names.
/// Returns what went wrong, if anything.
std::string prepare_pod(const Kubectl& kubectl, const std::string& pod,
                        const std::map<std::string, std::string>& addresses, const Environment& settings,
                        const Strings& program);

/// Ends the ranks, if they still run, and brings what they wrote into the run folder. Returns what went
/// wrong, if anything.
std::string fetch_from_pod(const Kubectl& kubectl, const std::string& pod, int patience_s);

}  // namespace shakedown
