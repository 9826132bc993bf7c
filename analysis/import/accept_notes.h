#pragma once

#include "analysis/model/run.h"

// What accept leaves beside its results files: a line each, known by how it begins.

namespace shakedown {

/// In place of a stage's results. The stage's name and a colon follow.
inline constexpr std::string_view not_measured_note = "Not measured by ";
/// A list of hosts follows.
inline constexpr std::string_view dead_hosts_note = "No answer to accept from: ";
/// Its number follows. All files of the note's folder belong to that retest.
inline constexpr std::string_view retest_note = "Retest by accept, number ";

/// The name follows.
inline constexpr std::string_view cluster_note = "Cluster named to accept: ";

/// Nothing if the text is no such note.
std::optional<Run> read_accept_note(const std::string& text, const std::string& source);

/// Names the cluster, and numbers the runs of each retest. And where a stage was launched again without a
/// dead host, forgets what that host's death spoilt or left undone in the first launch.
void apply_accept_notes(Inputs& inputs);

}  // namespace shakedown
