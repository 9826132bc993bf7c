#pragma once

#include <functional>

#include "analysis/diagnose/blame/fabric_evidence.h"
#include "analysis/diagnose/visible_losses.h"

namespace shakedown {

/// What the steps of the diagnosis have found so far.
class Findings {
 public:
  /// Drops a finding that is already there.
  void add(const Finding& finding);
  /// Keeps one finding for each kind and subject, in the words of the one with the most confidence.
  void add_suspect(const Finding& finding);
  void drop(const std::function<bool(const Finding&)>& unwanted);
  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }

  FabricEvidence fabric;
  VisibleLosses visible;

 private:
  std::vector<Finding> all_;
  /// By kind, subject and, but for a suspect, message.
  std::map<std::tuple<FindingKind, Message, Message>, std::size_t> places_;
};

/// If it `blocks`, the hosts of `where` cannot pass.
Finding suspicion(FindingKind kind, const Location& where, const Message& message, Confidence confidence,
                  bool blocks, std::vector<Evidence> evidence = {});

inline Message describe_slower_host(const std::string& subject, double loss) {
  return tr("{} is {:.0f}% slower than on the other hosts", subject, 100 * loss);
}

/// How much slower than its peers a part must surely be for its hosts to be held back. With no limit to meet,
/// any loss is enough, unless the profile says otherwise.
double loss_that_blocks(const Judgement& judgement, bool judged = true);

}  // namespace shakedown
