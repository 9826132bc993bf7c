// Tells the rank that hung a job from the ranks that waited for it.

#include <fmt/ranges.h>

#include "analysis/diagnose/diagnose.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

using Source = JobProgress::Source;

/// All that the files of one job say.
struct HungJob {
  Path folder;
  std::map<Source, JobProgress> by_source;
  std::map<int, JobProgress::Place> places;
  int ranks = 0;

  /// A rank reports once, so a second report of it is of another job. Ranks write their files in one folder.
  [[nodiscard]] bool may_take(const Run& run) const {
    const auto same = by_source.find(run.progress->source);
    if (same == by_source.end()) return true;
    return Path(run.file).parent_path() == folder &&
           std::ranges::none_of(run.progress->steps,
                                [&](const auto& rank) { return same->second.steps.contains(rank.first); });
  }

  void take(const Run& run) {
    const JobProgress& more = *run.progress;
    if (!by_source.contains(more.source)) folder = Path(run.file).parent_path();
    JobProgress& known = by_source[more.source];
    known.steps.insert(more.steps.begin(), more.steps.end());
    known.stuck.insert(more.stuck.begin(), more.stuck.end());
    for (const auto& [rank, place] : more.places)
      if (!places.contains(rank) || !place.address.empty()) places[rank] = place;
    ranks = std::max({ranks, more.ranks, more.steps.empty() ? 0 : more.steps.rbegin()->first + 1});
  }
};

/// Who kept the others waiting.
struct HangCause {
  bool has_hung = false;
  /// What each of them did.
  std::map<int, Message> culprits;
  /// How the ranks asked for different things, if they did.
  Message disagreement;
};

class WaitingRanks {
 public:
  explicit WaitingRanks(const JobProgress& progress) : progress_(progress) {
    for (const auto& [rank, groups] : progress.steps) {
      for (const auto& [group, step] : groups) {
        if (step.waits_at == 0) continue;
        waiting_.insert(rank);
        furthest_[group] = std::max(furthest_[group], step.waits_at);
        if (!step.operation.empty() && group != "?")
          operations_[{group, step.waits_at}].try_emplace(step.operation, rank);
      }
    }
  }

  [[nodiscard]] HangCause cause(int ranks, bool sees_every_group) const {
    HangCause found{.has_hung = !waiting_.empty() || !progress_.stuck.empty(),
                    .disagreement = disagreement()};
    if (!found.disagreement.empty()) return found;
    for (const auto& [rank, groups] : waiting_.empty() ? decltype(progress_.steps){} : progress_.steps) {
      if (const Message fault = fault_of(rank, groups, sees_every_group); !fault.empty())
        found.culprits[rank] = fault;
    }
    if (2 * found.culprits.size() > progress_.steps.size() && std::cmp_equal(progress_.steps.size(), ranks)) {
      return {true, {}, tr("rank {} waits in a collective that most ranks never began", *waiting_.begin())};
    }
    if (found.culprits.empty()) add_silent_ranks(ranks, found);
    return found;
  }

 private:
  [[nodiscard]] Message disagreement() const {
    for (const auto& [place, asked] : operations_) {
      if (asked.size() < 2) continue;
      const auto other = std::next(asked.begin());
      return tr("in collective {}, rank {} asked for {} and rank {} for {}", place.second,
                asked.begin()->second, asked.begin()->first, other->second, other->first);
    }
    return "";
  }

  /// A rank that waits elsewhere is a victim too, unless it is behind in a group that the others have got
  /// further in.
  [[nodiscard]] Message fault_of(int rank, const std::map<std::string, JobProgress::Step>& groups,
                                 bool sees_every_group) const {
    for (const auto& [group, step] : groups) {
      const std::uint64_t awaited = furthest_.contains(group) && group != "?" ? furthest_.at(group) : 0;
      if (!waiting_.contains(rank) && step.begun < awaited) return tr("never joined collective {}", awaited);
      if (step.waits_at > 0 && step.waits_at < awaited)
        return tr("did not finish collective {}, and others went on to {}", step.waits_at, awaited);
    }
    if (waiting_.contains(rank)) return "";
    // Older releases do not name the group of a collective that timed out.
    const bool is_just_behind =
        furthest_.contains("?") && std::ranges::any_of(groups, [&](const auto& group) {
          return group.second.begun + 1 == furthest_.at("?");
        });
    if (is_just_behind) return tr("never joined collective {}", furthest_.at("?"));
    return sees_every_group ? tr("had nothing unfinished while the others waited") : "";
  }

  /// If many said nothing, their files were not given, or the launcher ended them before they could.
  void add_silent_ranks(int ranks, HangCause& found) const {
    std::set<int> silent = progress_.stuck;
    if (!waiting_.empty()) std::erase_if(silent, [&](int rank) { return waiting_.contains(rank); });
    for (int rank = 0; progress_.stuck.empty() && !waiting_.empty() && rank < ranks; ++rank)
      if (!progress_.steps.contains(rank)) silent.insert(rank);
    if (ranks > 0 && std::ssize(silent) > std::max(1, ranks / 4)) return;
    for (const int rank : silent) {
      found.culprits[rank] =
          furthest_.size() == 1
              ? tr("said nothing while the others waited in collective {}", furthest_.begin()->second)
              : tr("has stopped making progress");
    }
  }

  const JobProgress& progress_;
  std::set<int> waiting_;
  /// By process group: the latest collective that any rank waits in.
  std::map<std::string, std::uint64_t> furthest_;
  /// By group and collective: a rank for each thing that was asked for.
  std::map<std::pair<std::string, std::uint64_t>, std::map<std::string, int>> operations_;
};

/// Dumps tell most, and the watchdog least.
HangCause cause_of(const HungJob& job) {
  HangCause found;
  for (const Source source : {Source::dump, Source::ras, Source::watchdog}) {
    if (!job.by_source.contains(source)) continue;
    HangCause own = WaitingRanks(job.by_source.at(source))
                        .cause(source == Source::ras ? 0 : job.ranks, source == Source::dump);
    if (!own.culprits.empty() || !own.disagreement.empty()) return own;
    found.has_hung = found.has_hung || own.has_hung;
  }
  return found;
}

Finding blame_rank(const Judgement& judgement, int rank, const JobProgress::Place& place, Message what) {
  Location where = Location::named(Location::Kind::test, tr("rank {}", rank));
  if (!place.host.empty()) {
    where = place.gpu < 0 ? Location::of_host(place.host)
                          : Location::of_gpu(place.host, fmt::format("GPU {}", place.gpu));
    where.name = tr("{} (rank {})", where.text(), rank);
  }
  for (const GroupRef& ref : judgement.group_refs()) {
    const Group& group = ref.group();
    if (ref.result->area() == Area::readings && !ref.good() && has(group.hosts, place.host) &&
        (group.gpus.empty() || place.gpu < 0 || has(group.gpus, place.gpu)))
      what = tr("{}; {}", what, Message(ref.verdict().reason));
  }
  return {.kind = FindingKind::hung_job,
          .subject = where.text(),
          .message = what,
          .confidence = Confidence::medium,
          .where = where,
          .blocks_pass = where.hosts};
}

Finding blame_nobody(const HungJob& job, const Message& disagreement) {
  std::set<std::string> named;
  for (const auto& [rank, place] : job.places) named.insert(place.host);
  const Strings hosts(named.begin(), named.end());
  Finding finding{.kind = FindingKind::hung_job, .subject = tr("the job"), .blocks_pass = hosts};
  finding.where = Location::named(Location::Kind::fleet, name_of(finding.kind), {}, finding.subject);
  if (!disagreement.empty()) {
    finding.message =
        tr("the ranks disagree, which is a bug of the program and no fault of a host: {}", disagreement);
    finding.next_step =
        tr("Make every rank call the same collectives, in the same order and with the same sizes");
    finding.action = Action::configure;
    return finding;
  }
  std::size_t reported = 0;
  for (const auto& [source, progress] : job.by_source) reported = std::max(reported, progress.steps.size());
  finding.message =
      std::cmp_less(reported, job.ranks)
          ? tr("it hung, and only {} of its {} ranks said where, so none can be named", reported, job.ranks)
          : tr("it hung though every rank that reported had joined, so none can be named");
  const int each = hosts.empty() ? 8 : std::max(1, static_cast<int>(job.places.size() / hosts.size()));
  const std::string slots = fmt::format(":{}", each);
  finding.next_step =
      hosts.empty()
          ? tr("Search the job's hosts with nccl_matrix --locate. With NCCL_DEBUG=INFO its log names them")
          : tr("Search its hosts: {}", fmt::format("mpirun --bind-to none --host {}{} nccl_matrix --locate",
                                                   fmt::join(hosts, slots + ","), slots));
  return finding;
}

}  // namespace

void diagnose_hangs(const Judgement& judgement, Findings& found) {
  std::vector<HungJob> jobs;
  for (const Run& run : judgement.inputs->runs) {
    if (run.tool != Tool::job) continue;
    const auto job = std::ranges::find_if(jobs, [&](const HungJob& one) { return one.may_take(run); });
    (job == jobs.end() ? jobs.emplace_back() : *job).take(run);
  }
  for (HungJob& job : jobs) {
    const HangCause cause = cause_of(job);
    if (cause.has_hung && cause.culprits.empty()) found.add(blame_nobody(job, cause.disagreement));
    for (const auto& [rank, what] : cause.culprits)
      found.add(blame_rank(judgement, rank, job.places[rank], what));
  }
}

}  // namespace shakedown
