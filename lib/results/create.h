#pragma once

#include <optional>

#include "lib/core/files/file.h"
#include "lib/results/hdf5.h"
#include "lib/results/manifest.h"
#include "lib/results/records.h"

namespace shakedown {

/// The space one rank needs for the plan, with its spare rounds and room for interrupted attempts.
Extent space_for(const Manifest& manifest);

struct CreatedFile {
  Layout layout;
  /// Where an earlier file of the same name went.
  std::optional<Path> moved_aside;
};

/// The folder beside a results file that holds its workers' logs.
Path evidence_folder(const Path& results);

/// Gives a file, with its evidence, the first free name such as "results.1.h5". Nothing if there is no such
/// file.
std::optional<Path> move_aside(const Path& path);

/// A new file with the attributes and the manifest. Its large parts start at multiples of `alignment`.
h5::Handle begin_results_file(const Path& path, const Manifest& manifest, std::uint64_t alignment);

/// Lays the whole file out, reserves its disk space and closes it. From then on only RankWriter touches it,
/// so no kill can damage HDF5's own structures. If this throws, an earlier file is where it was.
CreatedFile create_results_file(const Path& path, const Manifest& manifest, const Extent& per_rank);

}  // namespace shakedown
