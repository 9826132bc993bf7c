#pragma once

#include "lib/core/text.h"

// Every test that a result can be of and that a profile may name.

namespace shakedown {

/// Which way a figure is better.
enum class Sense {
  more,
  less,
  none,      ///< A count of things amiss. Any fails, with or without a profile, unless a limit allows some.
  coverage,  ///< How thorough a test was. Too little proves nothing, so a miss is a skip.
};

enum class Family { collective, rdma, training, node };

struct TestKind {
  std::string name;
  /// Empty for a plain count.
  std::string unit;
  Sense sense = Sense::more;
  Family family = Family::collective;
  /// The item of node_check that it belongs to.
  std::string item;
  /// Healthy machines can lack it, so a skip counts only against a profile that has a limit for it.
  bool optional = false;
};

/// The items of node_check, in the order of its report.
const Strings& node_items();
/// The number types that the compute item multiplies.
const Strings& gemm_types();

/// In the order of a report.
const std::vector<TestKind>& test_kinds();
const Strings& known_tests();
/// Those that other tools measure too, and that a table may hold: collectives and perftest's.
const Strings& tabled_tests();
/// A name that is not known is taken for a collective's.
const TestKind& kind_of(std::string_view test);

inline bool is_collective(std::string_view test) { return kind_of(test).family == Family::collective; }
inline bool is_rdma_test(std::string_view test) { return test.starts_with("ib_"); }
inline const std::string& unit_of_test(std::string_view test) { return kind_of(test).unit; }
inline bool less_is_better(std::string_view test) {
  return kind_of(test).sense == Sense::less || kind_of(test).sense == Sense::none;
}
/// What to multiply by to turn `unit` into the test's own. Throws if it measures something else.
double unit_factor(std::string_view unit, std::string_view test);

}  // namespace shakedown
