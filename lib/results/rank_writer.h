#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/core/files/file.h"
#include "lib/core/json.h"
#include "lib/results/records.h"

namespace shakedown {

/// What a rank records at one time: an event, its text, and the samples that lead up to it. With the kind
/// `not_run`, only the samples are written.
struct Entry {
  Event event;
  Json details;
  std::vector<Sample> samples;
};

SHAKEDOWN_DECLARE_JSON(Entry);
/// The bytes of an entry's event and samples, and the entry again.
std::vector<std::uint8_t> rows_of(const Entry& entry);
Entry entry_from(std::span<const std::uint8_t> rows, Json details);

SHAKEDOWN_DECLARE_JSON(Extent);
SHAKEDOWN_DECLARE_JSON(Layout);

/// Appends to one rank's part of a results file with plain writes. It needs no HDF5, no lock and no peer.
class RankWriter {
 public:
  /// `file` must outlive the writer. `used` is what earlier attempts wrote.
  RankWriter(const File& file, const Layout& layout, std::uint32_t rank, const Extent& used = {})
      : file_(&file), layout_(layout), rank_(rank), used_(used) {}

  /// Survives a kill once it returns, and a power cut once the file is synced. When the space runs out it
  /// records that fact in a slot kept for it, and throws.
  void append(Entry entry);
  [[nodiscard]] const Extent& used() const { return used_; }

 private:
  void put_event(Event event, std::uint64_t slot) const;

  const File* file_;
  Layout layout_;
  std::uint64_t rank_;
  Extent used_;
};

/// Rank 0 writes a fresh token at each launch. Unlike a path, it proves that a host sees the same file.
void write_launch_token(const File& file, const Layout& layout, std::uint64_t token);
bool holds_launch_token(const File& file, const Layout& layout, std::uint64_t token);

}  // namespace shakedown
