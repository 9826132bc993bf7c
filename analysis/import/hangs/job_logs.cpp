// PyTorch's watchdog, and NCCL's RAS report. The lines of NCCL and of torchrun say where each rank ran.

#include "analysis/import/hangs/hangs.h"
#include "analysis/import/host_names.h"
#include "analysis/import/readings/readings.h"

namespace shakedown {
namespace {

/// -1 if the text begins with no rank.
int rank_at(std::string_view text) {
  const double number = leading_number(text);
  return number >= 0 && number < max_job_ranks ? static_cast<int>(number) : -1;
}

std::uint64_t count_at(std::string_view text) {
  const double number = leading_number(text);
  return number > 0 && number < 1e15 ? static_cast<std::uint64_t>(number) : 0;
}

class WatchdogReader {
 public:
  JobProgress progress{.source = JobProgress::Source::watchdog};

  /// Returns whether it is a line of the watchdog.
  bool read(const LogLine& line) {
    if (contains(line.raw, " NCCL INFO ")) read_nccl(line.raw);
    read_torchrun(Field(line.body));
    // "Rank" alone counts within a process group, which is the whole job's in the oldest releases.
    int rank = rank_at(after(line.raw, "[rank"));
    if (rank < 0) rank = rank_at(after(line.raw, "Rank "));
    if (rank < 0 || !contains_any(line.raw, {"ProcessGroupNCCL", "Watchdog", "watchdog", "[PG "}))
      return false;
    if (const std::string host = host_in_tag(line.writer); !host.empty())
      progress.places.try_emplace(rank, JobProgress::Place{host});
    if (contains(line.raw, "watchdog got stuck")) progress.stuck.insert(rank);
    if (contains(line.raw, "collective operation timeout: ")) {
      timed_out_[rank] = {0, count_at(after(line.raw, "SeqNum=")), operation_in(line.raw)};
    } else if (contains(line.raw, "ast enqueued ")) {
      read_counts(rank, line.raw);
    }
    // An error of CUDA or of the network that it passes on is for the known errors.
    return !contains_any(line.raw, {"CUDA error", "NCCL error", "ncclRemoteError", "ncclSystemError"});
  }

  void finish() {
    for (const auto& [rank, timeout] : timed_out_) {
      auto& steps = progress.steps[rank];
      const auto own = std::ranges::find_if(steps, [&, at = timeout.waits_at](const auto& group) {
        return group.second.waits_at > 0 && group.second.waits_at <= at && at <= group.second.begun;
      });
      JobProgress::Step& step = own != steps.end() ? own->second : steps["?"];
      step = {std::max(step.begun, timeout.waits_at), std::max<std::uint64_t>(timeout.waits_at, 1),
              timeout.operation};
    }
    // Those were the ranks of a part of the job.
    if (!progress.steps.empty() && progress.steps.rbegin()->first >= progress.ranks && progress.ranks > 0) {
      std::erase_if(progress.places, [](const auto& place) { return !place.second.address.empty(); });
      progress.ranks = 0;
    }
  }

 private:
  static std::string operation_in(std::string_view line) {
    const std::string operation = lower(after(line, "OpType="));
    if (contains_any(operation, {"send", "recv", "coalesced"})) return "";
    const std::string_view size = after(line, "NumelIn=");
    return (operation == "allreduce" || operation == "broadcast") && !size.empty()
               ? fmt::format("{} of {}", operation, size)
               : operation;
  }

  void read_counts(int rank, std::string_view line) {
    const std::string_view group = after(line, contains(line, "PG GUID ") ? "PG GUID " : "[PG ", " (]");
    const std::uint64_t begun = count_at(after(line.substr(line.find("ast enqueued ")), "work: "));
    const std::uint64_t finished = count_at(after(after(line, "ast completed ", ""), "work: "));
    progress.steps[rank][group.empty() ? "?" : std::string(group)] = {begun,
                                                                      finished < begun ? finished + 1 : 0};
  }

  /// "gpu006:1234:1301 [3] NCCL INFO comm 0x55 rank 43 nranks 64 cudaDev 3 nvmlDev 3 busId 9a000". The
  /// largest communicator is the whole job's.
  void read_nccl(std::string_view line) {
    const int ranks = rank_at(after(line, " nranks "));
    const int rank = rank_at(after(line, " rank "));
    if (rank < 0 || rank >= ranks || ranks < progress.ranks || !contains(line, "cudaDev")) return;
    if (std::exchange(progress.ranks, ranks) < ranks) progress.places.clear();
    const std::string_view before = line.substr(0, line.rfind(" [", line.find(" NCCL INFO ")));
    const std::string host(after(before.substr(before.find_last_of(" ]") + 1), "", ":"));
    const std::string bus = fmt::format("{:0>9}", after(line, "busId "));
    if (is_placeholder(host)) return;
    progress.places[rank] = {host, rank_at(after(line, contains(line, "nvmlDev ") ? "nvmlDev " : "cudaDev ")),
                             fmt::format("{}:{}:{}", bus.substr(0, 4), bus.substr(4, 2), bus.substr(6, 2))};
  }

  /// Its list of failures has "host : gpu006", and then "rank : 43 (local_rank: 3)".
  void read_torchrun(const Field& field) {
    if (field.key == "host" && !contains(field.value, " ")) listed_host_ = field.value;
    const int rank =
        field.key == "rank" && contains(field.value, "(local_rank: ") ? rank_at(field.value) : -1;
    if (rank >= 0 && !is_placeholder(listed_host_)) {
      progress.places.try_emplace(
          rank, JobProgress::Place{listed_host_, rank_at(after(field.value, "local_rank: "))});
    }
  }

  std::map<int, JobProgress::Step> timed_out_;
  std::string listed_host_;
};

/// Ranks that are only behind may be on their way, so they count once a second report shows them no further.
class RasReader {
 public:
  JobProgress progress{.source = JobProgress::Source::ras};
  bool is_a_report = false;

  bool read(std::string_view text) {
    if (text.starts_with("Communicators... (")) is_a_report = true;
    if (!is_a_report) return false;
    if (text.starts_with("Process ") && contains(text, " managing GPU ")) gone_.emplace(text);
    // "#0-0 (cf264af53edbe986) INCOMPLETE". The first communicator is the largest, whose ranks are the job's.
    if (text.starts_with('#') && contains(text, " (")) {
      is_the_largest_ = text.starts_with("#0-0 ");
      is_incomplete_ = text.ends_with("INCOMPLETE");
    }
    if (is_the_largest_) read_ranks(text);
    return contains_any(text, {"MISMATCH", "INCOMPLETE", "DEAD", "RAS network", "managed by process",
                               " managing GPU", "RUNNING"});
  }

 private:
  static JobProgress::Place place_in(std::string_view line) {
    return {std::string(after(line, "on node ")), rank_at(after(line, "GPU "))};
  }

  /// The ranks that have come equally far are listed under their count, and the furthest come first.
  void read_ranks(std::string_view text) {
    if (text.starts_with("Communicator ranks have different ")) {
      operation_ = after(text, "different ");
      count_ = most_ = 0;
    }
    if (contains(text, " up to operation "))
      most_ = std::max(most_, count_ = count_at(after(text, " up to operation ")));
    for (const std::string& number :
         text.starts_with("The missing rank") ? split(Field(text).value, ", ") : Strings{}) {
      if (rank_at(number) < 0) continue;
      progress.stuck.insert(rank_at(number));
      if (gone_.size() == 1) progress.places[rank_at(number)] = place_in(*gone_.begin());
    }
    const int rank = text.starts_with("Rank ") ? rank_at(after(text, "Rank ")) : -1;
    if (rank >= 0 && (is_incomplete_ ||
                      (count_ < most_ && std::exchange(behind_[{rank, operation_}], count_) == count_))) {
      progress.stuck.insert(rank);
      progress.places[rank] = place_in(text);
    }
  }

  bool is_the_largest_ = false;
  bool is_incomplete_ = false;
  std::set<std::string> gone_;
  std::string operation_;
  std::uint64_t count_ = 0;
  std::uint64_t most_ = 0;
  std::map<std::pair<int, std::string>, std::uint64_t> behind_;
};

Run job_run(const std::string& source, const char* writer, const JobProgress& progress) {
  return {.source = source, .file = source, .tool = Tool::job, .own_name = writer, .progress = progress};
}

}  // namespace

void import_job_logs(std::string_view text, const std::string& source, std::vector<Run>& runs,
                     std::vector<bool>& claimed) {
  if (!contains_any(text, {"collective operation timeout: ", "ast enqueued ", "watchdog got stuck",
                           "Communicators... ("}))
    return;
  WatchdogReader watchdog;
  RasReader ras;
  for_each_log_line(text, [&](const LogLine& line) {
    if (!watchdog.read(line) && !ras.read(trim(line.body))) return;
    claimed.resize(std::max(claimed.size(), line.number + 1));
    claimed[line.number] = true;
  });
  watchdog.finish();
  const bool has_hung = !watchdog.progress.steps.empty() || !watchdog.progress.stuck.empty();
  if (has_hung) runs.push_back(job_run(source, "PyTorch's watchdog", watchdog.progress));
  // RAS knows hosts only by their addresses.
  for (const auto& [rank, place] : watchdog.progress.places)
    if (ras.progress.stuck.contains(rank)) ras.progress.places[rank] = place;
  if (ras.is_a_report) runs.push_back(job_run(source, "NCCL RAS", ras.progress));
}

bool looks_like_ras_json(std::string_view text) {
  return contains(text, "\"communicators\"") && contains(text, "\"missing_ranks");
}

Run import_ras_json(std::string_view text, const std::string& source) try {
  JobProgress progress{.source = JobProgress::Source::ras};
  const Json report = parse_json(text);
  std::size_t most_ranks = 0;
  for (const Json& communicator : report.at("communicators")) {
    const Json missing = communicator.value("missing_ranks", Json::array());
    if (missing.empty() || communicator.at("ranks").size() + missing.size() <= most_ranks) continue;
    most_ranks = communicator.at("ranks").size() + missing.size();
    progress = {.source = JobProgress::Source::ras};
    for (const Json& gone : missing) {
      // A rank that answers is only on its way into the communicator, or out of it.
      if (const Json status = gone.value("status", Json::object());
          !status.value("unresponsive", true) && !status.value("considered_dead", false))
        continue;
      progress.stuck.insert(gone.at("rank").get<int>());
      progress.places[gone.at("rank")] = {gone.value("host", ""), gone.value("nvml_dev", -1)};
    }
  }
  return job_run(source, "NCCL RAS", progress);
} catch (const Json::exception&) {
  throw Error("it is a report of NCCL's RAS in a form that is not known");
}

}  // namespace shakedown
