#pragma once

#include <functional>

#include "analysis/retest/conditions.h"

namespace shakedown {

/// All that the retests so far have measured, less what only repeats an earlier file.
class LaterResults {
 public:
  LaterResults(const std::vector<Result>& retest, const Judgement& before);

  /// Whether they meet the condition. If not, `lack` says why, unless they did not run the case at all.
  [[nodiscard]] bool meet(const RetestCondition& condition, const GroupRef& earlier, Message& lack) const;
  /// Whether the host has a result that is later than `run` and that `counts`.
  [[nodiscard]] bool has_run(const std::string& host, const Run& run,
                             const std::function<bool(const GroupRef&)>& counts = {}) const;
  /// Whether the host has since done what the error could have spoilt.
  [[nodiscard]] bool has_tried(const std::string& host, const Run& run, const ErrorSighting& seen) const;
  [[nodiscard]] bool has_host(const std::string& host) const { return by_host_.contains(host); }

 private:
  std::map<std::string, std::vector<GroupRef>> by_host_;
};

}  // namespace shakedown
