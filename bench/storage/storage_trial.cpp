#include <fcntl.h>
#include <unistd.h>

#include "bench/storage/data_file.h"
#include "bench/storage/storage.h"
#include "bench/storage/work_folder.h"
#include "lib/core/clock.h"
#include "lib/core/hash.h"

namespace shakedown {
namespace {

/// The storage is full or slow, or the directory is not one that this user can test. No host is at fault
/// then.
bool is_a_limit_or_a_slip(const Error& error) {
  const auto* system = dynamic_cast<const SystemError*>(&error);
  return system != nullptr && has(std::array{ENOSPC, EDQUOT, EFBIG, ETIME, ENOTDIR, EACCES, EPERM, EROFS,
                                             ELOOP, ENAMETOOLONG, EMFILE},
                                  system->code());
}

/// One rank's part. All members take every step, whether or not it is their turn, and a member that fails
/// tells the others in that step.
class StorageTrial {
 public:
  explicit StorageTrial(const CheckJob& item) : item_(item) {}

  void run() {
    if (find_folders()) measure();
    // Nothing is removed while another host may still read it.
    step(stored_text("waiting for the other hosts"), [] { return Json(); });
    item_.context.begin_step(stored_text("removing its folder in {}", settings_.directory));
    folder_.reset();
  }

 private:
  /// Returns how much it did, in the unit's numerator.
  using Work = std::function<double()>;

  [[nodiscard]] int host_at(int position) const { return position / settings_.ranks_per_host; }
  [[nodiscard]] Path folder_of(int host) const { return Path(settings_.directory) / folders_.at(host); }
  [[nodiscard]] Path file_of(int host, const std::string& name) const {
    return folder_of(host) / fmt::format("{}-{}", slot_, name);
  }
  [[nodiscard]] std::uint64_t seed_of(int host) const {
    return item_.job.seed + static_cast<std::uint64_t>(host * settings_.ranks_per_host + slot_);
  }

  /// Returns what the members' work gave, by position; false for one that failed.
  std::map<int, Json> step(const std::string& name, const std::function<Json()>& work) {
    item_.context.begin_step(name);
    Json outcome;
    try {
      outcome = work();
    } catch (const Error& error) {
      if (!is_a_limit_or_a_slip(error)) item_.recorder.fault(item_.job.test, error.what());
      item_.recorder.skip(item_.job.test, error.what());
      outcome = false;
    }
    item_.context.begin_operation();
    return item_.context.share(outcome);
  }

  /// The hosts that have a folder and see another's go on. Returns whether there are any.
  bool find_folders() {
    const double needed = (settings_.local ? settings_.ranks_per_host : item_.job.members) *
                          (static_cast<double>(settings_.bytes) + 1.0 * settings_.files * page_bytes);
    const std::string making = stored_text("making a folder in {}", settings_.directory);
    const auto look = [&] {
      return ::access(settings_.directory.c_str(), F_OK) != 0 && errno == ENOENT ? Json() : Json(true);
    };
    // That is a slip in its name, and no fault of the hosts.
    if (step(making, look).empty()) {
      item_.recorder.skip(item_.job.test,
                          stored_text("no host of its group has the directory {}", settings_.directory));
      return false;
    }
    const auto make = [&] {
      return slot_ == 0
                 ? Json(folder_
                            .emplace(settings_.directory, static_cast<std::uint64_t>(std::min(needed, 1e19)))
                            .name())
                 : Json();
    };
    for (const auto& [position, name] : step(making, make))
      if (name.is_string()) folders_[host_at(position)] = name;
    for (const auto& [position, failed] :
         step(stored_text("looking for the other hosts' folders"), [&] { return look_around(); }))
      folders_.erase(host_at(position));
    if (!folders_.contains(host_))
      item_.recorder.skip(item_.job.test, stored_text("its host cannot use {}", settings_.directory));
    return !folders_.empty();
  }

  [[nodiscard]] Json look_around() const {
    constexpr std::size_t enough = 8;
    if (slot_ > 0 || settings_.local || !folders_.contains(host_) || folders_.size() == 1) return {};
    Strings unseen;
    for (int other = after(host_); other != host_ && unseen.size() < enough; other = after(other)) {
      if (::access(folder_of(other).c_str(), F_OK) == 0) return {};
      unseen.push_back(WorkFolder::host_of(folders_.at(other)));
    }
    throw Error(
        "this host cannot see the folders that {} made in {}. If it is not meant to be shared, pass --local",
        join_some(unseen, 3), settings_.directory);
  }

  [[nodiscard]] int after(int host) const {
    const auto next = folders_.upper_bound(host);
    return (next == folders_.end() ? folders_.begin() : next)->first;
  }

  /// Has each host do the work, in turn or at once, and records the total over the slowest rank's time. After
  /// a failure the others' figures would not be those of the whole load, so none follow.
  double phase(const std::string& name, const std::string& doing, const Work& work,
               const DataFile* file = nullptr) {
    double own_rate = unknown;
    for (auto turn = folders_.begin(); turn != folders_.end() && !failed_; ++turn) {
      const bool mine = settings_.together ? folders_.contains(host_) : turn->first == host_;
      const auto timed = [&] {
        const Stopwatch clock;
        const double amount = mine ? work() : 0;
        return mine ? Json{amount, clock.seconds()} : Json();
      };
      const double rate = rate_of(step(doing, timed));
      if (mine) own_rate = rate;
      if (settings_.together) break;
    }
    if (failed_ || name.empty() || !folders_.contains(host_)) return own_rate;
    item_.recorder.put(settings_.series(name), own_rate);
    if (file != nullptr) item_.recorder.data()[settings_.series(name)]["shape"] = file->method();
    return own_rate;
  }

  double rate_of(const std::map<int, Json>& outcomes) {
    double total = 0;
    double slowest_s = 0;
    for (const auto& [position, outcome] : outcomes) {
      if (!outcome.is_array()) {
        failed_ = true;
        item_.recorder.skip(item_.job.test, stored_text("another rank of its group failed"));
        continue;
      }
      total += outcome.at(0).get<double>();
      slowest_s = std::max(slowest_s, outcome.at(1).get<double>());
    }
    return total / slowest_s;
  }

  void measure() {
    // A host that is left out takes the steps with another's names, and touches nothing.
    const int own = folders_.contains(host_) ? host_ : folders_.begin()->first;
    const int writer = settings_.local ? own : after(own);
    DataFile mine(file_of(own, "checkpoint"), settings_.bytes, seed_of(own), settings_.plain, limit_);
    DataFile theirs(file_of(writer, "checkpoint"), settings_.bytes, seed_of(writer), settings_.plain, limit_);
    const auto whole = [&](const std::function<void()>& move) {
      return [move, this] {
        move();
        return 1e-9 * static_cast<double>(settings_.bytes);
      };
    };
    const std::string reading = stored_text("reading a checkpoint in {}", settings_.directory);
    step(stored_text("waiting for the other hosts"), [] { return Json(); });
    const double write_gb_s =
        phase("checkpoint_write", stored_text("writing a checkpoint in {}", settings_.directory),
              whole([&] { mine.write(); }), &mine);
    const double read_gb_s =
        phase("checkpoint_read", reading, whole([&] { theirs.read(DataFile::largest_block); }), &theirs);
    phase("stream_read", reading, whole([&] { theirs.read(128 * kib); }), &theirs);
    measure_small_files(own, writer);
    phase(
        "random_read", reading,
        [&] { return static_cast<double>(theirs.read_at_random(settings_.duration_s)); }, &theirs);
    phase("", reading, whole([&] { theirs.verify(); }));
    report_damage(theirs.damage(), writer);
    if (failed_ || !settings_.together || !folders_.contains(host_)) return;
    const double checkpoint_gb = 1e-9 * static_cast<double>(settings_.checkpoint_bytes);
    for (const auto& [series, gb_s] :
         {std::pair{"checkpoint_save_time", write_gb_s}, {"checkpoint_restore_time", read_gb_s}}) {
      item_.recorder.put(series, checkpoint_gb / gb_s);
      item_.recorder.data()[series]["shape"] = "estimate, " + format_gigabytes(settings_.checkpoint_bytes);
    }
  }

  void measure_small_files(int own, int writer) {
    using Page = std::array<std::uint64_t, page_bytes / sizeof(std::uint64_t)>;
    const auto each_file = [&](int host, const std::function<void(const Path&, const Page&)>& use) {
      return [=, this] {
        const Stopwatch clock;
        for (int number = 0; number < settings_.files; ++number) {
          if (limit_.is_near()) {
            limit_.give_up(Message::stored(
                stored_text("this rank did {} small files in {}", number, format_duration(clock.seconds()))));
          }
          Page page{};
          std::uint64_t word = scramble(seed_of(host)) + static_cast<std::uint64_t>(number) * page.size();
          std::ranges::generate(page, [&] { return scramble(word++); });
          use(file_of(host, std::to_string(number)), page);
        }
        return 1.0 * settings_.files;
      };
    };
    const auto write = [](const Path& path, const Page& page) {
      File(path, O_WRONLY | O_CREAT | O_EXCL).write_at(0, std::as_bytes(std::span(page)));
    };
    const auto read = [&](const Path& path, const Page& page) {
      Page found{};
      static_cast<void>(File(path, O_RDONLY).read({reinterpret_cast<char*>(found.data()), page_bytes}));
      wrong_files_ += found != page ? 1U : 0U;
    };
    const auto remove = [](const Path& path, const Page&) {
      if (::unlink(path.c_str()) != 0) throw_system_error(stored_text("remove {}", path.string()));
    };
    const std::string doing = stored_text("working on small files in {}", settings_.directory);
    phase("small_file_write", doing, each_file(own, write));
    phase("small_file_read", doing, each_file(writer, read));
    phase("small_file_remove", doing, each_file(own, remove));
  }

  void report_damage(const Damage& damage, int writer) {
    const std::string series = settings_.series("storage_errors");
    const std::string author = WorkFolder::host_of(folders_.at(writer));
    if (damage.pages + wrong_files_ == 0) return item_.recorder.put(series, 0);
    const std::string what =
        damage.pages > 0
            ? stored_text("corrupted blocks in the checkpoint that {} wrote: {}, the first at byte {}",
                          author, damage.pages, damage.first_offset)
            : stored_text("corrupted small files that {} wrote: {}", author, wrong_files_);
    item_.recorder.put(series, static_cast<double>(damage.pages + wrong_files_));
    item_.recorder.fault(failed_ ? item_.job.test : series, what);
  }

  const CheckJob& item_;
  StorageCase settings_ = item_.job.parameters.get<StorageCase>();
  TimeLimit limit_{item_.job.timeout_s};
  int host_ = host_at(item_.job.position);
  int slot_ = item_.job.position % settings_.ranks_per_host;
  /// Only a host's first rank has one.
  std::optional<WorkFolder> folder_;
  /// Their names, by the host's place in the group.
  std::map<int, std::string> folders_;
  bool failed_ = false;
  std::uint64_t wrong_files_ = 0;
};

}  // namespace

void measure_storage(const CheckJob& item) { StorageTrial(item).run(); }

}  // namespace shakedown
