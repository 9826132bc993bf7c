#include "bench/collectives/timing.h"

#include "test/support/catch.h"

namespace shakedown {

TEST_CASE("a size is timed only as long as its reading needs") {
  constexpr double each_s = 1e-4;
  constexpr double budget_s = 0.08;
  const Timing steady{70, 70 * each_s, {1e-4, 1.01e-4, 0.99e-4}};
  const Timing unsteady{70, 70 * each_s, {1e-4, 1.08e-4, 0.92e-4}};
  const Timing wild{70, 70 * each_s, {1e-4, 1.9e-4, 0.1e-4}};
  CHECK(iterations_needed(steady, each_s, budget_s, true) <= 120);
  CHECK(iterations_needed(steady, each_s, budget_s, true) >= 119);
  CHECK(iterations_needed(unsteady, each_s, budget_s, true) > 300);
  CHECK(iterations_needed(unsteady, each_s, budget_s, true) < 500);
  CHECK(iterations_needed(wild, each_s, budget_s, true) ==
        iterations_needed(steady, each_s, budget_s, false));
  CHECK(iterations_needed(steady, each_s, budget_s, false) >= 799);
}

TEST_CASE("a figure is near its limit on either side of it") {
  CHECK(is_near_its_limit(430, 440));
  CHECK(is_near_its_limit(455, 440));
  CHECK_FALSE(is_near_its_limit(480, 440));
  CHECK_FALSE(is_near_its_limit(0, 0));
}

}  // namespace shakedown
