#include "lib/results/create.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/core/error.h"
#include "lib/results/hdf5.h"
#include "lib/results/lock.h"

namespace shakedown {
namespace {

/// No page has two writers, even with the largest pages in use: NFS clients write whole pages back.
constexpr std::uint64_t stripe_bytes = 64 * kib;

std::uint64_t whole_stripes(std::uint64_t items, std::uint64_t item_bytes) {
  const std::uint64_t per_stripe = stripe_bytes / item_bytes;
  return std::max<std::uint64_t>(1, (items + per_stripe - 1) / per_stripe) * per_stripe;
}

void put_attribute(hid_t object, const char* name, hid_t type, const void* value) {
  const h5::Handle scalar(H5Screate(H5S_SCALAR), "write it");
  const h5::Handle attribute(H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT), "write it");
  h5::check(H5Awrite(attribute, type, value), "write it");
}

void put_manifest(hid_t file, const Manifest& manifest) {
  const std::string text = to_text(manifest);
  const h5::Handle type = h5::string_type(text.size());
  const h5::Handle scalar(H5Screate(H5S_SCALAR), "write it");
  const h5::Handle dataset(H5Dcreate2(file, "manifest", type, scalar, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                           "write it");
  h5::check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()), "write it");
  const std::uint32_t checksum = checksum_of(text);
  put_attribute(dataset, "checksum", H5T_STD_U32LE, &checksum);
}

/// Returns the table's offset. It is left unwritten, and so reads as zeros: "not run".
std::uint64_t reserve_table(hid_t file, const char* name, hid_t type, hsize_t rows, hsize_t columns) {
  const std::array<hsize_t, 2> size{rows, columns};
  const h5::Handle space(H5Screate_simple(2, size.data(), nullptr), "write it");
  const h5::Handle properties(H5Pcreate(H5P_DATASET_CREATE), "write it");
  h5::check(H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY), "write it");
  h5::check(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER), "write it");
  const h5::Handle dataset(H5Dcreate2(file, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT),
                           "write it");
  return H5Dget_offset(dataset);
}

Layout lay_out(const Path& path, const Manifest& manifest, const Extent& wanted) {
  h5::Handle file = begin_results_file(path, manifest, stripe_bytes);

  const hsize_t ranks = manifest.cluster.ranks.size();
  Layout layout;
  layout.per_rank = {whole_stripes(wanted.samples, sizeof(Sample)),
                     whole_stripes(wanted.events, sizeof(Event)), whole_stripes(wanted.heap_bytes, 1)};
  layout.token_offset = reserve_table(file, "launch_token", H5T_STD_U64LE, 1, 1);
  layout.samples_offset = reserve_table(file, "samples", h5::sample_type(), ranks, layout.per_rank.samples);
  layout.events_offset = reserve_table(file, "events", h5::event_type(), ranks, layout.per_rank.events);
  layout.heap_offset = reserve_table(file, "heap", H5T_STD_U8LE, ranks, layout.per_rank.heap_bytes);
  h5::check(H5Fclose(file.release()), "write it");
  return layout;
}

/// A full disk must show now, not in the middle of the measurements.
void reserve_disk_space(const Path& path) {
  const File file(path, O_RDWR);
  const std::uintmax_t bytes = std::filesystem::file_size(path);
  if (const int code = ::posix_fallocate(file.descriptor(), 0, static_cast<off_t>(bytes)); code != 0) {
    throw_system_error(fmt::format("reserve {}", format_size(bytes)), code);
  }
  file.sync();
}

}  // namespace

std::optional<Path> move_aside(const Path& path) {
  namespace fs = std::filesystem;
  if (!fs::exists(path) && !fs::exists(evidence_folder(path))) return std::nullopt;
  for (int number = 1;; ++number) {
    Path aside =
        path.parent_path() / fmt::format("{}.{}{}", path.stem().string(), number, path.extension().string());
    if (fs::exists(fs::symlink_status(aside)) || fs::exists(evidence_folder(aside)) ||
        fs::exists(ResultsLock::path_for(aside))) {
      continue;
    }
    if (fs::exists(evidence_folder(path))) fs::rename(evidence_folder(path), evidence_folder(aside));
    if (!fs::exists(path)) return std::nullopt;
    fs::rename(path, aside);
    return aside;
  }
}

Extent space_for(const Manifest& manifest) {
  const Plan& plan = manifest.plan;
  std::uint64_t ports = 0;
  for (const Host& host : manifest.cluster.hosts) ports = std::max<std::uint64_t>(ports, host.ports.size());
  constexpr std::uint64_t retries = 16;
  const std::uint64_t text_bytes_per_trial = 1536 + 256 * ports + to_text(manifest.environment).size();
  std::uint64_t samples = 0;
  std::uint64_t trials = retries;
  std::uint64_t spare_samples = 0;
  std::uint64_t note_bytes = 0;
  for (const Case& planned : plan.cases) {
    if (!planned.skip_reason.empty()) continue;
    const Tiling& tiling = plan.tilings.at(planned.tiling);
    const std::uint64_t rounds =
        tiling.rounds.size() + tiling.spare_rounds + std::min(tiling.rounds.size(), planned.retests);
    samples += planned.points * rounds;
    trials += rounds;
    note_bytes += planned.text_bytes * rounds;
    // A time series is long, and is seldom interrupted.
    spare_samples = std::max(spare_samples, planned.points * (planned.readings ? 3 : retries));
  }
  return {samples + spare_samples, 2 * trials + 4 * retries,
          16 * kib + note_bytes + text_bytes_per_trial * trials};
}

h5::Handle begin_results_file(const Path& path, const Manifest& manifest, std::uint64_t alignment) {
  const h5::Handle access = h5::file_access();
  h5::check(H5Pset_alignment(access, alignment, alignment), "start HDF5");
  // From the 1.8 format on, HDF5's own structures have checksums, so damage to them cannot be misread.
  h5::check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18), "start HDF5");
  h5::Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access), "create it");
  constexpr std::string_view format = "shakedown-results";
  put_attribute(file, "format", h5::string_type(format.size()), format.data());
  put_attribute(file, "format_version", H5T_STD_I32LE, &format_version);
  put_manifest(file, manifest);
  return file;
}

Path evidence_folder(const Path& results) { return results.string() + ".evidence"; }

CreatedFile create_results_file(const Path& path, const Manifest& manifest, const Extent& per_rank) {
  namespace fs = std::filesystem;
  const Path partial = fmt::format("{}.{}.partial", path.string(), ::getpid());
  try {
    if (fs::exists(path) && !fs::is_regular_file(path)) throw Error("it is not a regular file");
    CreatedFile created;
    created.layout = lay_out(partial, manifest, per_rank);
    reserve_disk_space(partial);
    created.moved_aside = move_aside(path);
    fs::rename(partial, path);
    return created;
  } catch (const std::runtime_error& error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw Error("results file {}: {}", path.string(), error.what());
  }
}

}  // namespace shakedown
