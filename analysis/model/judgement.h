#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/conditions.h"
#include "analysis/model/finding.h"
#include "analysis/model/host_index.h"
#include "lib/core/error.h"
#include "lib/model/ceiling.h"
#include "lib/model/profile/profile.h"

// Each figure against its limit. It points into the Inputs that it was made from.

namespace shakedown {

/// From best to worst.
enum class Status : std::uint8_t { pass, evidence, skip, error, fail };

/// From this share of the healthy figure up, a result is normal.
inline constexpr double normal_share = 0.85;

/// An area of the acceptance, which the results of one program answer for.
struct Area {
  enum Kind { dcgm, rdma, collectives, node_figures, nodes, training, own_checks, readings };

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
  /// The baseline's, if it is against one of several.
  std::string name;
};

/// A large acceptance has 400,000, so the order of its members leaves no holes.
struct GroupVerdict {
  double value = unknown;
  /// Kept only if it did not pass.
  Message reason;
  /// The least or the most that would have passed, and the profile's limit that it comes from, if any.
  double mark = unknown;
  const Limit* limit = nullptr;
  /// Of a ceiling that is known and not guessed, at a size that can reach it.
  float known_share = std::numeric_limits<float>::quiet_NaN();
  Action action = Action::accept;
  Status status = Status::skip;
  /// Its figure met or missed a limit.
  bool judged : 1 = false;
  /// That limit is only a floor.
  bool floor : 1 = false;
  /// Also where the miss is in doubt.
  bool missed : 1 = false;
  bool marginal : 1 = false;
  bool unreachable : 1 = false;
  /// NVLink joins all its nodes, so it says nothing of the network.
  bool one_domain : 1 = false;
};

/// What the hardware should give in the way that a case was run.
struct HardwareExpectation {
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
};

/// A figure beside others.
struct Comparisons {
  double wire_gb_s = unknown;

  double scale = unknown;
  double efficiency = unknown;
  double node_scale = unknown;
  double node_efficiency = unknown;
  std::optional<Comparison> against_variant;
  /// One for each baseline that has the case.
  std::vector<Comparison> against_baselines;
};

/// The outcome of one case.
struct Result : HardwareExpectation, Comparisons {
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

  void conclude(Status outcome, Message why) {
    status = outcome;
    reason = std::move(why);
  }

  [[nodiscard]] std::string subject() const { return measurement->subject(); }
  /// The same with its variant.
  [[nodiscard]] std::string case_name() const;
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

/// For a loop over every group of some results, each of which has at least one.
struct GroupRefs {
  struct Iterator : GroupRef {
    GroupRef operator*() const { return {result, index}; }
    void operator++() {
      if (++index == result->groups.size()) *this = {{result + 1}};
    }
    bool operator!=(const Result* end) const { return result != end; }
  };
  [[nodiscard]] Iterator begin() const { return first; }
  [[nodiscard]] const Result* end() const { return last; }

  Iterator first;
  const Result* last = nullptr;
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

/// Something missing, which keeps hosts from passing: those listed, or else those of the run, or else all.
struct Gap {
  const Run* run = nullptr;
  Message text;
  Strings hosts;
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

/// The hosts of a GPU model that most of the fleet does not have.
struct OtherModel {
  std::optional<Profile> profile;
  std::set<std::string> hosts;
};

/// An earlier run to compare with.
struct Baseline {
  /// Empty if it is the only one.
  std::string name;
  Inputs inputs;

  [[nodiscard]] Message title() const { return name.empty() ? tr("baseline") : tr("baseline {}", name); }
};

/// How all or some of the groups of one case have changed since a baseline.
struct Change {
  CaseKey key;
  const Baseline* baseline = nullptr;
  Comparison::Outcome outcome = Comparison::Outcome::same;
  std::size_t compared = 0;
  /// Those that moved that way. All, if nothing has changed.
  std::vector<GroupRef> moved;
  /// Medians over those.
  double before = unknown;
  double ratio = unknown;
};

struct Judgement {
  const Inputs* inputs = nullptr;
  HostIndex host_index;
  /// Hosts that the user left out of the verdict.
  Strings without;
  /// Without one, correctness alone is judged.
  std::optional<Profile> profile;
  std::vector<OtherModel> other_models;
  /// How it was chosen, or why there is none.
  Message profile_note;
  std::vector<Result> results;
  /// Those of node_check, with any that the inputs declare.
  Strings items = gpu_suite_items();
  std::vector<NodeVerdict> nodes;
  /// Some speed met or missed a limit that is more than a floor.
  bool speed_judged = false;
  bool rails_guessed = false;
  Depth depth;
  /// What the verdict covers.
  Message scope;
  /// Said in every format: rehearsals, the MPI backend, assumptions.
  Messages cautions;
  std::vector<Gap> gaps;
  /// Each with the cases that it measured and that have no valid result now.
  std::vector<std::pair<const Baseline*, Strings>> baselines;
  /// The worst first.
  std::vector<Change> changes;

  /// Every group of every result.
  [[nodiscard]] GroupRefs group_refs() const { return {{{results.data()}}, results.data() + results.size()}; }
  /// Another model's, if all the hosts are of it.
  [[nodiscard]] const std::optional<Profile>& profile_for(const Strings& hosts) const;
  void add_gap(const Run* run, const Message& text);
};

/// "allreduce 2x8 with n4 is 200.00 GB/s: 54.5% below 440.00 GB/s", as `host` sees it; with no partner if
/// that is empty.
Message describe_outcome(const GroupRef& ref, const std::string& host);

/// The worse of the two, but that a pass outranks evidence, since it says more.
Status worse_of(Status a, Status b);
/// "allreduce 2x8 pxn_off".
inline std::string name_with_variant(const CaseKey& key) {
  return key.subject() + (key.variant.empty() ? "" : " " + key.variant);
}
std::string name_of(Status status);
std::string name_of(Verdict verdict);

/// "12.3%".
std::string format_percent(double fraction);
/// "47.00 GB/s", "3.00%", or "8" for a count.
std::string format_quantity(double value, const std::string& unit);
/// The unit that the limit was written in, or else the test's own. `limit` may be null.
const std::string& quoted_unit(const Test& test, const Limit* limit);
/// A figure of the test, converted to that unit.
double quoted_value(double value, const Test& test, const Limit* limit);
/// "380.00 Gb/s".
std::string format_quoted(double value, const Test& test, const Limit* limit);

}  // namespace shakedown
