#pragma once

#include "launch/acceptance/request.h"

namespace shakedown {

/// The folder of one acceptance, locked and made the working one, with its record.
class RunFolder {
 public:
  /// Begins a run with these options and hosts, or resumes one that has the same. Throws if the folder has
  /// others.
  RunFolder(const Request& request, const std::vector<ExpectedHost>& hosts);
  /// Opens the run that `request` continues. Throws if there is none.
  explicit RunFolder(const Request& request);

  /// Writes the record, after which the old checksums no longer hold.
  void save() const;
  /// Takes back all that was saved since it was opened.
  void restore() const;
  /// The one that the run began with.
  [[nodiscard]] std::optional<Profile> profile() const;

  /// As the user calls it.
  std::string name;
  /// The full path by which the other hosts know it, which a link may make differ from the real one.
  Path path;
  AcceptRecord record;

 private:
  void open(const Request& request);

  std::optional<File> lock_;
  /// The record and the checksums, as they were.
  std::map<Path, std::string> saved_;
};

/// The record of a folder that an earlier release began, from its configs/ and its notes.
AcceptRecord record_of_earlier_release();

/// For a dry run. Returns where they are.
Path write_manifests(const Request& request, const std::string& manifests);

/// Whether another host has written the file. An NFS client would answer from its cache for a minute.
bool has_content(const Path& path);

}  // namespace shakedown
