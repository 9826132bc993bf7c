#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "analysis/import/run_folder/checksums.h"
#include "launch/acceptance/hand_over.h"

namespace shakedown {
namespace {

bool is_a_bundle(const Path& file, const Path& name) try {
  Archive archive(file);
  while (const std::optional<Archive::Member> member = archive.next())
    if (member->name == name / "configs/accept.txt") return true;
  return false;
} catch (const std::exception&) {
  return false;
}

void pack(const std::set<std::string>& files, const Path& folder_name, const Path& bundle) {
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status < 0 && status != ARCHIVE_WARN)
      throw_system_error("write " + bundle.string(), archive_errno(tar.get()));
  };
  check(archive_write_set_format_pax_restricted(tar.get()));
  check(archive_write_add_filter_gzip(tar.get()));
  check(archive_write_open_filename(tar.get(), bundle.c_str()));
  std::vector<char> block(mib);
  for (const std::string& name : files) {
    const File file(name, O_RDONLY);
    struct stat facts {};
    if (::fstat(file.descriptor(), &facts) != 0) throw_system_error("read " + name);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_copy_stat(entry.get(), &facts);
    archive_entry_set_pathname(entry.get(), (folder_name / name).c_str());
    check(archive_write_header(tar.get(), entry.get()));
    while (const std::size_t count = file.read(block))
      check(archive_write_data(tar.get(), block.data(), count));
  }
  check(archive_write_close(tar.get()));
}

}  // namespace

Path bundle_of(const Path& folder) {
  Path whole = fs::weakly_canonical(fs::absolute(folder));
  if (!whole.has_filename()) whole = whole.parent_path();
  Path bundle = whole.string() + ".tar.gz";
  if (fs::exists(fs::symlink_status(bundle)) && !is_a_bundle(bundle, whole.filename())) {
    throw Error(
        "the bundle would overwrite {}, which accept did not write. Move it, or name another folder with -o",
        bundle.string());
  }
  return bundle;
}

void write_bundle() {
  std::set<std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(".")) {
    const Path name = entry.path().lexically_normal();
    // These say how the folder is being used, and change without its results.
    const bool is_passing = name.filename() == ".lock" || name.extension() == ".lock" ||
                            name == "logs/finished" || name == checksums_name;
    if (entry.is_regular_file() && !is_passing) files.insert(name);
  }
  std::string list;
  for (const std::string& name : files) list += checksum_line(sha256_of(Path(name)), name);
  write_file(checksums_name, list);
  files.insert(checksums_name);
  const Path bundle = bundle_of(".");
  const Path partial = bundle.string() + ".partial";
  try {
    pack(files, fs::current_path().filename(), partial);
    fs::rename(partial, bundle);
  } catch (const std::exception&) {
    fs::remove(partial);
    throw;
  }
}

}  // namespace shakedown
