#pragma once

#include <functional>
#include <map>
#include <vector>

#include "analysis/model/judgement.h"

namespace shakedown {

/// Whether a result has a figure that others can be set against.
bool comparable(const Result& result);

/// Finds the result to set another against, without looking at them all.
class Counterparts {
 public:
  /// `match_device`: only results of the same device and label are counterparts.
  Counterparts(const std::vector<Result>& results, bool match_device);

  /// The one most like `result` in `variant`, at the smallest shape that `accept` takes; null if there is
  /// none. Of several equally like it, the middle one.
  [[nodiscard]] const Result* find(const Result& result, const std::string& variant,
                                   const std::function<bool(const Shape&)>& accept) const;

  /// A log that does not show the setting ran with NCCL's default.
  static std::string variant_of(const Result& result);

 private:
  /// By what they have in common, from `likenesses`.
  using Alike = std::map<std::string, std::vector<const Result*>>;

  /// The case less its shape, and whether it ran on MPI and as a rehearsal.
  using Family = std::tuple<CaseKey, bool, bool>;

  [[nodiscard]] Family family_of(const Result& result, const std::string& variant) const;

  bool match_device_;
  std::map<Family, std::map<Shape, Alike>> families_;
};

}  // namespace shakedown
