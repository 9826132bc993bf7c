#pragma once

#include "analysis/model/run.h"

// What a run folder says beside its results files, as runs of the tool `accept`.

namespace shakedown {

/// From the record, or from one of the notes that a folder has in its place if an earlier release began it.
/// None if the text is neither.
std::vector<Run> read_accept_notes(const std::string& text, const std::string& source);

/// That the stage must have results in `folder`, for each of `hosts` if any are given.
Run note_of_stage(const Path& folder, const std::string& stage, const Strings& hosts = {},
                  const std::string& complaint = "");

/// Numbers the runs of each retest, and leaves a gap for whatever a stage lacks. Where a stage was launched
/// again without a host, it forgets what the loss of that host spoilt or left undone in the first launch.
void apply_accept_notes(Inputs& inputs);

}  // namespace shakedown
