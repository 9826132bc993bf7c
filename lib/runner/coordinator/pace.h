#pragma once

#include <array>
#include <map>

#include "lib/plan/plan.h"

namespace shakedown {

/// The time that is left. A case is expected to miss its estimate by the same factor as the finished cases
/// that are most like it, since a model that is far off for one shape or item can be right for another.
class Pace {
 public:
  explicit Pace(const Plan& plan);

  /// These two are called once for each round of a case.
  void expect(std::size_t case_index) { ++rounds_left_.at(case_index); }
  void learn(std::size_t case_index, double took_s);

  [[nodiscard]] double left_s() const;

 private:
  struct Record {
    double took_s = 0;
    double estimated_s = 0;
  };

  [[nodiscard]] double expected_s(std::size_t case_index) const;

  const Plan& plan_;
  /// For each case, what it shares with others, the closest likeness first.
  std::vector<std::array<std::string, 5>> likenesses_;
  std::vector<std::size_t> rounds_left_;
  std::map<std::string, Record> records_;
};

}  // namespace shakedown
