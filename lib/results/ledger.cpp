#include "lib/results/ledger.h"

#include <cstring>

#include "lib/core/error.h"
#include "lib/results/hdf5.h"

namespace shakedown {
namespace {

/// A [rank][slot] dataset, read a piece at a time.
template <typename Row>
class Table {
 public:
  Table(hid_t file, const char* name, hid_t row_type, std::size_t ranks)
      : dataset_(H5Dopen2(file, name, H5P_DEFAULT), stored_text("open its dataset '{}'", name)),
        space_(H5Dget_space(dataset_), stored_text("read it")),
        row_type_(row_type) {
    std::array<hsize_t, 2> size{};
    if (H5Sget_simple_extent_ndims(space_) != 2 ||
        H5Sget_simple_extent_dims(space_, size.data(), nullptr) < 0 || size[0] != ranks ||
        size[1] > (hsize_t{1} << 32U)) {
      throw Error("its dataset '{}' does not have one row for each of the {} ranks", name, ranks);
    }
    slots_ = size[1];
  }

  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  [[nodiscard]] haddr_t offset() const { return H5Dget_offset(dataset_); }

  /// The result is valid until the next call.
  std::span<const Row> read(std::size_t rank, std::uint64_t first, std::uint64_t count) {
    if (rows_.size() < count) rows_.resize(count);
    if (count == 0) return {};
    const std::array<hsize_t, 2> start{rank, first};
    const std::array<hsize_t, 2> size{1, count};
    const h5::Handle memory(H5Screate_simple(2, size.data(), nullptr), "read it");
    h5::check(H5Sselect_hyperslab(space_, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr),
              "read it");
    h5::check(H5Dread(dataset_, row_type_, memory, space_, H5P_DEFAULT, rows_.data()), "read it");
    return std::span(rows_).first(count);
  }

  /// Calls `visit(row, slot)` for each row that is not all zeros.
  template <typename Visit>
  void for_each_written(std::size_t rank, Visit visit) {
    constexpr std::uint64_t piece = 4096;
    static constexpr std::array<std::byte, sizeof(Row)> zeros{};
    for (std::uint64_t slot = 0; slot < slots_;) {
      for (const Row& row : read(rank, slot, std::min(piece, slots_ - slot))) {
        if (std::memcmp(std::as_bytes(std::span(&row, 1)).data(), zeros.data(), zeros.size()) != 0) {
          visit(row, slot);
        }
        ++slot;
      }
    }
  }

 private:
  h5::Handle dataset_;
  h5::Handle space_;
  hid_t row_type_;
  std::uint64_t slots_ = 0;
  std::vector<Row> rows_;
};

template <typename Value>
Value read_attribute(hid_t object, const char* name, hid_t type) {
  const h5::Handle attribute(H5Aopen(object, name, H5P_DEFAULT), "read it");
  if (H5Sget_simple_extent_npoints(h5::Handle(H5Aget_space(attribute), "read it")) != 1) {
    throw Error("its attribute '{}' is not a single number", name);
  }
  Value value{};
  h5::check(H5Aread(attribute, type, &value), "read it");
  return value;
}

Manifest read_manifest(hid_t file) {
  if (H5Aexists(file, "format_version") <= 0) throw Error("this HDF5 file is not a Shakedown results file");
  if (const int found = read_attribute<int>(file, "format_version", H5T_NATIVE_INT);
      found != format_version) {
    throw Error("it has format version {}, and this release reads up to {}", found, format_version);
  }
  const h5::Handle dataset(H5Dopen2(file, "manifest", H5P_DEFAULT), stored_text("open its manifest"));
  const std::size_t length = H5Tget_size(h5::Handle(H5Dget_type(dataset), "read it"));
  if (length > 256 * mib || H5Sget_simple_extent_npoints(h5::Handle(H5Dget_space(dataset), "read it")) != 1) {
    throw Error("its manifest is not one text of at most 256 MiB");
  }
  std::string text(length, '\0');
  h5::check(H5Dread(dataset, h5::string_type(length), H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()), "read it");
  if (checksum_of(text) != read_attribute<std::uint32_t>(dataset, "checksum", H5T_NATIVE_UINT32)) {
    throw Error("its manifest has a bad checksum");
  }
  auto manifest = parse_json(text).get<Manifest>();
  validate(manifest);
  return manifest;
}

class LedgerReader {
 public:
  LedgerReader(hid_t file, Ledger& ledger)
      : ledger_(ledger),
        ranks_(ledger.manifest.cluster.ranks.size()),
        samples_(file, "samples", sample_type_, ranks_),
        events_(file, "events", event_type_, ranks_),
        heap_(file, "heap", H5T_NATIVE_UINT8, ranks_) {
    const Layout layout{{samples_.slots(), events_.slots(), heap_.slots()},
                        samples_.offset(),
                        events_.offset(),
                        heap_.offset(),
                        Table<std::uint64_t>(file, "launch_token", H5T_NATIVE_UINT64, 1).offset()};
    const std::array offsets{layout.samples_offset, layout.events_offset, layout.heap_offset,
                             layout.token_offset};
    if (!has(offsets, HADDR_UNDEF)) ledger.layout = layout;
  }

  void read() {
    ledger_.used.resize(ranks_);
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
      bad_rows_ = 0;
      // Events first: during a run, the samples of a completed trial are then sure to be there.
      read_events(rank);
      read_samples(rank);
      if (bad_rows_ > 0) {
        ledger_.damage.push_back(tr("rank {} has {} with a bad checksum or out of place", rank,
                                    tr_n(bad_rows_, "{} record", "{} records")));
      }
    }
    ledger_.ended = ended_attempt_ > 0 && ended_attempt_ == ledger_.last_attempt;
  }

 private:
  [[nodiscard]] const Case* case_of(const TrialKey& key) const {
    const std::vector<Case>& cases = ledger_.manifest.plan.cases;
    if (key.case_index >= cases.size() || !cases[key.case_index].skip_reason.empty()) return nullptr;
    return &cases[key.case_index];
  }

  void read_events(std::size_t rank) {
    Extent& used = ledger_.used[rank];
    events_.for_each_written(rank, [&](const Event& event, std::uint64_t slot) {
      used.events = slot + 1;
      const std::uint64_t text_end = std::uint64_t{event.text_offset} + event.text_length;
      if (event.checksum != row_checksum(event) || event.rank != rank || text_end > heap_.slots()) {
        ++bad_rows_;
        return;
      }
      used.heap_bytes = std::max(used.heap_bytes, text_end);
      const std::span<const char> bytes = heap_.read(rank, event.text_offset, event.text_length);
      const std::string_view text(bytes.data(), bytes.size());
      const bool intact = checksum_of(text) == event.text_checksum;
      if (!intact) ++bad_rows_;
      add_event(event, intact && !text.empty() ? parse_json(text) : Json::object());
    });
  }

  void add_event(const Event& event, const Json& details) {
    ledger_.last_attempt = std::max(ledger_.last_attempt, event.trial.attempt);
    const bool lost = event.kind == EventKind::lost;
    if (event.kind == EventKind::run_ended) {
      ended_attempt_ = std::max(ended_attempt_, event.trial.attempt);
    } else if (event.kind == EventKind::overflow) {
      ledger_.damage.push_back(tr("rank {} ran out of reserved space", event.rank));
    } else if (event.kind == EventKind::not_run || event.kind > EventKind::run_ended ||
               (lost && static_cast<std::size_t>(event.subject) >= ranks_) ||
               (case_of(event.trial) == nullptr && !(lost && event.members == 0))) {
      ++bad_rows_;
    } else if (lost && event.members == 0) {
      ledger_.lost.push_back(
          {event.subject, event.kind, 0, details.value("step", ""), details.value("message", ""), 0});
    } else {
      ledger_.trials[event.trial].add(event, details);
    }
  }

  void read_samples(std::size_t rank) {
    TrialKey key;
    Trial* trial = nullptr;
    std::uint32_t next_point = 0;
    samples_.for_each_written(rank, [&](const Sample& sample, std::uint64_t slot) {
      ledger_.used[rank].samples = slot + 1;
      const Case* planned = case_of(sample.trial);
      const bool continues = trial != nullptr && sample.trial == key;
      if (sample.checksum != row_checksum(sample) || sample.rank != rank || planned == nullptr ||
          sample.point >= std::min<std::uint64_t>(planned->points, samples_.slots()) ||
          sample.series >= planned->series.size() || (continues && sample.point < next_point)) {
        ++bad_rows_;
        return;
      }
      if (!continues) {
        key = sample.trial;
        trial = &ledger_.trials[key];
        if (!planned->readings) {
          trial->points.reserve(std::min<std::uint64_t>(planned->points, samples_.slots()));
        }
      }
      next_point = sample.point + 1;
      trial->add(sample, *planned);
    });
  }

  Ledger& ledger_;
  std::size_t ranks_;
  h5::Handle sample_type_ = h5::sample_type();
  h5::Handle event_type_ = h5::event_type();
  Table<Sample> samples_;
  Table<Event> events_;
  Table<char> heap_;
  std::size_t bad_rows_ = 0;
  std::uint32_t ended_attempt_ = 0;
};

}  // namespace

std::vector<const Trial*> Ledger::attempts(std::size_t case_index, std::size_t round,
                                           std::size_t group) const {
  TrialKey key{static_cast<std::uint32_t>(case_index), static_cast<std::uint32_t>(round),
               static_cast<std::uint32_t>(group), 0};
  const auto first = trials.lower_bound(key);
  key.attempt = std::numeric_limits<std::uint32_t>::max();
  std::vector<const Trial*> found;
  std::for_each(first, trials.upper_bound(key), [&](const auto& entry) { found.push_back(&entry.second); });
  return found;
}

Ledger read_ledger(const Path& path, const std::string& name) {
  try {
    const h5::Handle access = h5::file_access();
    // Texts are small and far apart, so reading ahead around them would only cost time.
    h5::check(H5Pset_sieve_buf_size(access, 0), "start HDF5");
    const h5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), stored_text("open it"));
    Ledger ledger;
    ledger.manifest = read_manifest(file);
    LedgerReader(file, ledger).read();
    return ledger;
  } catch (const std::exception& error) {
    throw Error("{}: {}", name.empty() ? path.string() : name, message_of(error));
  }
}

}  // namespace shakedown
