#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/core/json.h"
#include "lib/model/action.h"
#include "lib/model/collective.h"

namespace shakedown {

/// Which way a figure is better.
enum class BetterDirection {
  more,
  less,
  none,      ///< A count of things amiss. Any fails, with or without a profile, unless a limit allows some.
  coverage,  ///< How thorough a test was. Too little proves nothing, so a miss is a skip.
};

/// What a figure is about: one host or a GPU of it, a group of GPUs, a link between two ports, or a workload.
enum class Scope { node, collective, rdma, training };

/// The few built-in metrics that are read, judged or shown in a way of their own.
enum class Role {
  plain,
  unnamed,  ///< A log does not say what it measured.
  reach,
  rdma_write,
  rdma_read,
  rdma_send,
  concurrency,
  batch,
  parallel,
  gpu_count,
  gpu_identity,
  rail_count,
  rail_rate,
  sustained_rate,
  of_the_host,  ///< A rank reads it, but it is about no one GPU.
  link_health,  ///< Any program that loads the network shows it, and it stands for no test of speed.
};

struct Advice {
  /// Worded to follow "Likely causes:".
  std::string cause;
  std::string next_step;
};

/// One figure that a result can be of and that a profile may name. A check declares its own, and the results
/// file keeps them. Built in are only those that `analyze` must know without: other tools' output, tables,
/// the built-in profiles and the files of the first release all name them.
struct Metric {
  std::string name;
  /// Empty for a plain count.
  std::string unit;
  Required<BetterDirection> sense;
  Advice advice;
  /// For a host that fails it.
  Action remedy = Action::repair;
  /// Healthy machines can lack it, so a skip counts only against a profile that has a limit for it.
  bool optional = false;
  Scope scope = Scope::node;
  /// The check that measures it.
  std::string item;
  Role role = Role::plain;
  /// The program that declared it; empty for a built-in one.
  std::string program;
  /// The most that passes where no limit says otherwise, and where that figure comes from.
  double most = unknown;
  std::string most_source;
  /// The built-in test whose limits apply to it, where a profile has none of its own for it.
  std::string limited_as;
  /// Above this, a figure that fails nothing is given as a warning.
  double warns_above = unknown;
  /// It counts errors that any item's load may bring out. So a retest must load the host as the first run
  /// did.
  bool needs_load = false;
};

/// A metric by its name, cheap to copy.
class Test {
 public:
  /// A built-in one. A name that is not known is taken for a collective's.
  Test(std::string_view name = "unknown");
  Test(const std::string& name) : Test(std::string_view(name)) {}
  Test(const char* name) : Test(std::string_view(name)) {}
  /// Throws unless its name and unit are fit to stand in a report and a profile.
  explicit Test(Metric declared);

  const Metric* operator->() const { return metric_.get(); }
  const Metric& operator*() const { return *metric_; }
  [[nodiscard]] const std::string& name() const { return metric_->name; }
  [[nodiscard]] const CollectiveTraits& collective() const { return *collective_; }
  [[nodiscard]] bool is(Scope scope) const { return metric_->scope == scope; }
  [[nodiscard]] bool is(Role role) const { return metric_->role == role; }
  [[nodiscard]] bool less_is_better() const {
    return metric_->sense == BetterDirection::less || metric_->sense == BetterDirection::none;
  }
  [[nodiscard]] bool is_latency() const { return is(Scope::rdma) && metric_->sense == BetterDirection::less; }
  /// A rate or a time, as opposed to a count, a size or a temperature.
  [[nodiscard]] bool is_a_speed() const {
    return metric_->sense == BetterDirection::more
               ? !has(Strings{"", "GiB", "W"}, metric_->unit)
               : metric_->sense == BetterDirection::less && has(Strings{"us", "ms", "s"}, metric_->unit);
  }
  /// Whether other tools measure it too: collectives, and perftest's tests.
  [[nodiscard]] bool has_peers() const {
    return (is(Scope::collective) || is(Scope::rdma)) && !is(Role::reach) && !is(Role::unnamed);
  }

  /// What to multiply by to turn `unit` into its own. Throws if that measures something else.
  [[nodiscard]] double unit_factor(std::string_view unit) const;

  bool operator==(const Test& other) const { return metric_ == other.metric_ || name() == other.name(); }
  bool operator==(const char* other) const { return name() == other; }
  std::strong_ordering operator<=>(const Test& other) const {
    return metric_ == other.metric_ ? std::strong_ordering::equal : name() <=> other.name();
  }

 private:
  std::shared_ptr<const Metric> metric_;
  const CollectiveTraits* collective_ = &traits_of_collective("");
};

using Tests = std::vector<Test>;
SHAKEDOWN_DECLARE_JSON(Test);

/// In the order of a report.
const Tests& built_in_tests();
/// Among `declared` and the built-in ones; null if there is none of this name.
const Test* find_test(std::string_view name, const Tests& declared = {});
Strings names_of(const Tests& tests);
/// Those that have peers.
const Tests& tabled_tests();

inline Message wrong_values(std::uint64_t count) { return tr_n(count, "{} wrong value", "{} wrong values"); }

/// The built-in items of node_check, in the order of its report.
const Strings& node_items();
/// Those of them that a report shows whether or not they were run. It shows any other only if it was.
Strings gpu_suite_items();
/// The number types that the compute item multiplies.
const Strings& gemm_types();

}  // namespace shakedown

template <>
struct fmt::formatter<shakedown::Test> : fmt::formatter<std::string_view> {
  auto format(const shakedown::Test& test, format_context& context) const {
    return fmt::formatter<std::string_view>::format(test.name(), context);
  }
};
