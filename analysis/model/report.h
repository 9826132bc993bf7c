#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/conditions.h"
#include "analysis/model/fabric_evidence.h"
#include "analysis/model/run.h"
#include "lib/core/error.h"
#include "lib/model/ceiling.h"
#include "lib/model/profile/profile.h"

// The judgement. It points into the Inputs that it was made from.

namespace shakedown {

/// From best to worst.
enum class Status { pass, evidence, skip, error, fail };

/// From this share of the healthy figure up, a result is normal.
inline constexpr double normal_share = 0.85;

/// A share of a profile, which the results of one program answer for.
struct Area {
  enum Kind { dcgm, rdma, collectives, node_figures, nodes, training, own_checks };

  Area(Kind of, std::string by = "") : kind(of), program(std::move(by)) {}
  /// That of the program which measures it.
  explicit Area(const Test& test);
  [[nodiscard]] Message name() const;
  auto operator<=>(const Area&) const = default;

  Kind kind;
  std::string program;
};

/// One figure against another.
struct Comparison {
  enum class Outcome { better, worse, same };

  Message against;
  double other = unknown;
  double ratio = unknown;
  /// The least relative difference that counts as one.
  double noise = unknown;
  Outcome outcome = Outcome::same;
};

struct GroupVerdict {
  Status status = Status::skip;
  double value = unknown;
  /// Kept only if it did not pass.
  Message reason;
  Action action = Action::accept;
  /// Its figure met or missed a limit.
  bool judged = false;
  /// That limit is only a floor.
  bool floor = false;
  /// Also where the miss is in doubt.
  bool missed = false;
  bool marginal = false;
  bool unreachable = false;
  /// NVLink joins all its nodes, so it says nothing of the network.
  bool one_domain = false;
  /// Of a ceiling that is known and not guessed, at a size that can reach it.
  double known_share = unknown;
};

struct Result {
  const Run* run = nullptr;
  const Measurement* measurement = nullptr;
  /// The worst group, which is the one judged. Null if the case never ran.
  const Group* group = nullptr;

  Status status = Status::skip;
  Message reason;
  Statistic statistic;
  double value = unknown;
  /// The point that `value` came from.
  const Point* point = nullptr;

  double threshold = unknown;
  double tolerance = unknown;
  std::string limit_source;
  /// A limit was applied, and the value missed it.
  bool missed = false;
  /// It missed, but against a guess, so its status is ERROR.
  bool doubtful_miss = false;
  /// That limit is only a floor.
  bool floor = false;
  /// The last of the profile's limits that is about its case, whether or not it was applied.
  const Limit* limit = nullptr;
  /// The one that gave its status, if any did.
  const Limit* applied = nullptr;
  Message reason_not_gated;
  /// Counts towards what the profile requires: the gating variant, on the hardware that the profile is for.
  bool gated = false;
  /// A skip would not make the verdict INCOMPLETE: nothing requires it.
  bool dispensable = false;
  /// One for each of the measurement's groups.
  std::vector<GroupVerdict> groups;

  Conditions conditions;
  /// Those of its weakest host.
  NodeLinks links;
  Ceiling ceiling;
  /// Those that every host should have, and what a healthy machine gives with them at this size.
  NodeLinks usual_links;
  double healthy = unknown;
  bool rails_assumed = false;
  /// 0 if nothing says.
  int rails_required = 0;
  double wire_gb_s = unknown;

  double scale = unknown;
  double efficiency = unknown;
  double node_scale = unknown;
  double node_efficiency = unknown;
  std::optional<Comparison> against_variant;
  /// One for each baseline that has the case.
  std::vector<Comparison> against_baselines;

  Messages causes;
  Message next_step;

  void conclude(Status outcome, Message why) {
    status = outcome;
    reason = std::move(why);
  }

  [[nodiscard]] std::string subject() const { return measurement->subject(); }
  /// The same with its variant.
  [[nodiscard]] std::string case_name() const {
    return subject() + (measurement->variant.empty() ? "" : " " + measurement->variant);
  }
  [[nodiscard]] Area area() const;
  /// It is of adapters that verbs cannot test, so the collectives between nodes must answer for them.
  [[nodiscard]] bool left_to_nccl() const {
    return std::ranges::all_of(measurement->groups, [](const Group& one) {
      return one.trouble == FailureKind::no_reliable_connections;
    });
  }
  [[nodiscard]] double least_accepted() const { return threshold * (1 - tolerance); }
  [[nodiscard]] std::string unit() const { return measurement->test->unit; }
  [[nodiscard]] double noise() const { return point != nullptr ? point->noise : unknown; }
  [[nodiscard]] double share_of_ceiling() const { return value / ceiling.expected; }
};

/// One group of one result.
struct GroupRef {
  const Result* result = nullptr;
  std::size_t index = 0;

  [[nodiscard]] const Group& group() const { return result->measurement->groups[index]; }
  [[nodiscard]] const GroupVerdict& verdict() const { return result->groups[index]; }
  [[nodiscard]] const Measurement& measurement() const { return *result->measurement; }
  [[nodiscard]] bool good() const { return verdict().status <= Status::evidence; }
  /// It crashed, hung or was slow, as opposed to not having run or not being readable.
  [[nodiscard]] bool fell_short() const {
    return verdict().status == Status::fail || verdict().missed || group().trouble == FailureKind::cut_off;
  }
};

/// One test in which a node fell short.
struct Shortfall {
  const Result* result = nullptr;
  Status status = Status::fail;
  /// Of the worst GPU or port.
  double value = unknown;
  Message text;
  /// All those that fell short.
  Strings endpoints;
};

struct ItemVerdict {
  Status status = Status::skip;
  /// False if it was left out.
  bool tested = false;
  std::vector<Shortfall> shortfalls;
};

struct NodeVerdict {
  std::string host;
  /// In the order of the report's `items`.
  std::vector<ItemVerdict> items;

  [[nodiscard]] std::ptrdiff_t passed() const;
  [[nodiscard]] Status worst() const;
};

struct HostVerdict {
  std::string name;
  Verdict status = Verdict::pass;
  Action action = Action::accept;
  /// Failures first. None for a pass.
  Messages reasons;
  /// By part, with a skip for whatever is incomplete.
  std::map<Area, Status> areas;
};

struct Tally {
  std::size_t done = 0;
  std::size_t wanted = 0;
};

/// How much of the scope has a judged result. Rails, directions and items are of the host with the fewest.
struct Coverage {
  Tally hosts;
  std::optional<Tally> pairs;
  std::optional<Tally> rails;
  std::optional<Tally> directions;
  std::optional<Tally> items;
};

/// Something that keeps the hosts of a run from passing. With no run, it keeps all.
struct Gap {
  const Run* run = nullptr;
  Message text;
};

/// One figure of a host that has drifted, in each earlier run and now.
struct Trend {
  std::string host;
  Message subject;
  std::string unit;
  /// By run; unknown where it was not measured.
  std::vector<double> values;
};

/// How deep the test went.
struct Depth {
  /// `quick` is a shortened form of a test, and `partial` is some parts of the acceptance.
  enum class Kind { quick, partial, full };

  Kind kind = Kind::partial;
  /// What was cut short, such as "20 s of stress".
  Messages shortcuts;
  /// The parts that were tested, such as "RDMA and collectives"; empty if those are all of the acceptance.
  Message areas;
  /// The tests whose speed has met only a floor.
  Strings only_floors;
  /// Such as "kernel log not read".
  Messages unread;
};

struct Report {
  Verdict verdict = Verdict::incomplete;
  /// Some speed met or missed a limit that is more than a floor.
  bool speed_judged = false;
  Depth depth;
  /// Every host that any input names.
  std::vector<HostVerdict> hosts;
  Coverage coverage;
  /// Without one, correctness alone is judged.
  std::optional<Profile> profile;
  /// How the profile was chosen, or why there is none.
  Message profile_note;
  /// What the verdict covers.
  Message scope;
  /// Said in every format: rehearsals, the MPI backend, assumptions.
  Messages cautions;
  /// Why the verdict is FAIL or INCOMPLETE, beyond the results' own statuses.
  Messages failures;
  Messages missing;
  /// Those of `missing` that no requirement or finding accounts for.
  std::vector<Gap> gaps;
  bool rails_guessed = false;
  std::vector<Result> results;
  std::vector<Finding> findings;
  FabricEvidence fabric;
  /// Those of node_check, with any that the inputs declare.
  Strings items = node_items();
  std::vector<NodeVerdict> nodes;
  /// Suspect hosts, in the form that `sbatch --exclude` takes.
  std::string exclude;
  /// Hosts that the user left out of the verdict. They are not among `hosts`.
  Strings without;
  /// For each group that did not pass, the hosts that it may be the fault of.
  std::map<const Group*, Strings> at_fault;
  std::vector<Trend> trends;
  const Inputs* inputs = nullptr;

  /// Every group of every result.
  [[nodiscard]] std::vector<GroupRef> group_refs() const;
  /// The fault of the fabric that the group ran through; null if none.
  [[nodiscard]] const FabricFault* fault_behind(const GroupRef& ref) const {
    return ref.verdict().one_domain ? nullptr : fabric.fault_behind(ref.measurement(), ref.group());
  }
  /// Drops a finding that is already there.
  void add_finding(const Finding& finding);
  /// Keeps one finding for each kind and subject: the one with the most confidence.
  void add_suspect(const Finding& finding);
  void drop_findings(const std::function<bool(const Finding&)>& unwanted);
  void add_gap(const Run* run, const Message& text);

  /// The verdict, and for a PASS how deep it went: "PASS (quick: 20 s of stress; kernel log not read)".
  [[nodiscard]] Message headline() const;

 private:
  /// Where each finding is, by its kind, its subject and, but for a suspect, its message.
  std::map<std::tuple<FindingKind, Message, Message>, std::size_t> finding_places_;
};

/// Its own, or else the usual one for its kind.
Action action_of(const Finding& finding);

/// The worse of the two, but that a pass outranks evidence, since it says more.
Status worse_of(Status a, Status b);
std::string name_of(Status status);
std::string name_of(Verdict verdict);

/// "12.3%".
std::string format_percent(double fraction);
/// "47.00 GB/s", "3.00%", or "8" for a count.
std::string format_quantity(double value, const std::string& unit);

}  // namespace shakedown
