#include "lib/results/recorded_run.h"

#include <cstring>
#include <unordered_map>

#include "lib/core/error.h"
#include "lib/results/hdf5.h"
#include "lib/results/table.h"

namespace shakedown {
namespace {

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

}  // namespace

class RecordedRunFile::Reader {
 public:
  Reader(h5::Handle file, RecordedRun& recorded)
      : file_(std::move(file)),
        recorded_(recorded),
        ranks_(recorded.manifest.cluster.ranks.size()),
        tables_(file_, ranks_) {
    const Layout layout{{samples_.slots(), events_.slots(), heap_.slots()},
                        samples_.offset(),
                        events_.offset(),
                        heap_.offset(),
                        h5::Table<std::uint64_t>(file_, "launch_token", H5T_NATIVE_UINT64, 1).offset()};
    const std::array offsets{layout.samples_offset, layout.events_offset, layout.heap_offset,
                             layout.token_offset};
    if (!has(offsets, HADDR_UNDEF)) recorded.layout = layout;
    recorded_.used.resize(ranks_);
    bad_rows_.resize(ranks_);
    for (std::size_t rank = 0; rank < ranks_; ++rank) read_events(rank, true);
  }

  void read(HostRange hosts) {
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
      if (!hosts.holds(recorded_.manifest.cluster.ranks[rank].host)) continue;
      // Events first: during a run, the samples of a completed trial are then sure to be there.
      read_events(rank, false);
      read_samples(rank);
      if (bad_rows_[rank] > 0) {
        recorded_.damage.push_back(tr("rank {} has {} with a bad checksum or out of place", rank,
                                      tr_n(bad_rows_[rank], "{} record", "{} records")));
      }
    }
    recorded_.ended = ended_attempt_ > 0 && ended_attempt_ == recorded_.last_attempt;
  }

 private:
  [[nodiscard]] const Case* case_of(const TrialKey& key) const {
    const std::vector<Case>& cases = recorded_.manifest.plan.cases;
    if (key.case_index >= cases.size() || !cases[key.case_index].skip_reason.empty()) return nullptr;
    return &cases[key.case_index];
  }

  /// Those that tell of a lost rank, or the others.
  void read_events(std::size_t rank, bool losses) {
    Extent& used = recorded_.used[rank];
    events_.for_each_written(rank, [&](const Event& event, std::uint64_t slot) {
      if ((event.kind == EventKind::lost) != losses) return;
      used.events = std::max(used.events, slot + 1);
      const std::uint64_t text_end = std::uint64_t{event.text_offset} + event.text_length;
      if (event.checksum != row_checksum(event) || event.rank != rank || text_end > heap_.slots()) {
        ++bad_rows_[rank];
        return;
      }
      used.heap_bytes = std::max(used.heap_bytes, text_end);
      const std::span<const char> bytes = heap_.read(rank, event.text_offset, event.text_length);
      const std::string_view text(bytes.data(), bytes.size());
      const bool intact = checksum_of(text) == event.text_checksum;
      if (!intact) ++bad_rows_[rank];
      add_event(event, details_in(intact && !text.empty() ? text : "{}"));
    });
  }

  /// Most ranks say the same.
  const Json& details_in(std::string_view text) {
    constexpr std::size_t most_kept = 256;
    if (parsed_.size() > most_kept) parsed_.clear();
    const auto [entry, added] = parsed_.try_emplace(std::string(text));
    if (added) entry->second = parse_json(text);
    return entry->second;
  }

  void add_event(const Event& event, const Json& details) {
    recorded_.last_attempt = std::max(recorded_.last_attempt, event.trial.attempt);
    const bool lost = event.kind == EventKind::lost;
    if (event.kind == EventKind::run_ended) {
      ended_attempt_ = std::max(ended_attempt_, event.trial.attempt);
    } else if (event.kind == EventKind::overflow) {
      recorded_.damage.push_back(tr("rank {} ran out of reserved space", event.rank));
    } else if (event.kind == EventKind::not_run || event.kind > EventKind::run_ended ||
               (lost && static_cast<std::size_t>(event.subject) >= ranks_) ||
               (case_of(event.trial) == nullptr && !(lost && event.members == 0))) {
      ++bad_rows_[event.rank];
    } else if (lost && event.members == 0) {
      recorded_.lost.push_back(
          {event.subject, event.kind, 0, details.value("step", ""), details.value("message", ""), 0});
    } else {
      Trial& trial = recorded_.trials[event.trial];
      trial.add(event, details);
      if (details.contains("tails")) {
        trial.add_tails(details.at("tails"),
                        std::min<std::uint64_t>(case_of(event.trial)->points, samples_.slots()));
      }
    }
  }

  void read_samples(std::size_t rank) {
    TrialKey key;
    Trial* trial = nullptr;
    std::uint32_t next_point = 0;
    samples_.for_each_written(rank, [&](const Sample& sample, std::uint64_t slot) {
      recorded_.used[rank].samples = slot + 1;
      const Case* planned = case_of(sample.trial);
      const bool continues = trial != nullptr && sample.trial == key;
      if (sample.checksum != row_checksum(sample) || sample.rank != rank || planned == nullptr ||
          sample.point >= std::min<std::uint64_t>(planned->points, samples_.slots()) ||
          sample.series >= planned->series.size() || (continues && sample.point < next_point)) {
        ++bad_rows_[rank];
        return;
      }
      if (!continues) {
        key = sample.trial;
        trial = &recorded_.trials[key];
        if (!planned->readings) {
          trial->points.reserve(std::min<std::uint64_t>(planned->points, samples_.slots()));
        }
      }
      next_point = sample.point + 1;
      trial->add(sample, *planned);
    });
  }

  h5::Handle file_;
  RecordedRun& recorded_;
  std::size_t ranks_;
  h5::Tables tables_;
  h5::Table<Sample>& samples_ = tables_.samples;
  h5::Table<Event>& events_ = tables_.events;
  h5::Table<char>& heap_ = tables_.heap;
  std::vector<std::size_t> bad_rows_;
  std::uint32_t ended_attempt_ = 0;
  std::unordered_map<std::string, Json> parsed_;
};

std::vector<const Trial*> RecordedRun::attempts(std::size_t case_index, std::size_t round,
                                                std::size_t group) const {
  TrialKey key{static_cast<std::uint32_t>(case_index), static_cast<std::uint32_t>(round),
               static_cast<std::uint32_t>(group), 0};
  const auto first = trials.lower_bound(key);
  key.attempt = std::numeric_limits<std::uint32_t>::max();
  std::vector<const Trial*> found;
  std::for_each(first, trials.upper_bound(key), [&](const auto& entry) { found.push_back(&entry.second); });
  return found;
}

RecordedRunFile::RecordedRunFile(const Path& path, const std::string& name)
    : name_(name.empty() ? path.string() : name) {
  try {
    h5::Handle file = h5::open_to_read(path);
    recorded_.manifest = read_manifest(file);
    reader_ = std::make_unique<Reader>(std::move(file), recorded_);
  } catch (const std::exception& error) {
    throw Error("{}: {}", name_, message_of(error));
  }
}

RecordedRunFile::~RecordedRunFile() {
  reader_.reset();
  H5garbage_collect();
}

void RecordedRunFile::read(HostRange hosts) try {
  reader_->read(hosts);
} catch (const std::exception& error) {
  throw Error("{}: {}", name_, message_of(error));
}

RecordedRun read_recorded_run(const Path& path, const std::string& name) {
  RecordedRunFile file(path, name);
  file.read({});
  return std::move(file.recorded());
}

}  // namespace shakedown
