#pragma once

#include <set>

#include "analysis/import/archive.h"
#include "analysis/model/run.h"

// What a folder shows as a whole, on disk or in an archive: whether its checksums hold, and which stages it
// was meant to have.

namespace shakedown {

/// Whether it only repeats what is beside it: a results file's evidence, accept's other files, or git's.
bool is_a_repeat(const Path& path, const std::function<bool(const Path&)>& exists);

/// Whether accept wrote it.
bool is_a_run_folder(const Path& folder, const std::function<bool(const Path&)>& exists);

void check_folder(const Path& folder, Inputs& inputs);

/// The same for each folder among the `members` of an archive that is called `name`.
void check_folders(const std::function<Archive()>& open, const std::set<Path>& members, const Path& name,
                   Inputs& inputs);

}  // namespace shakedown
