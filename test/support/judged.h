#pragma once

#include <memory>

#include "analysis/decide/assess.h"
#include "analysis/import/inputs.h"
#include "analysis/judge/judge.h"

namespace shakedown {

/// A report together with the inputs that it points into.
struct Judged {
  std::unique_ptr<Inputs> inputs;
  Report report;

  /// The one result with this subject and, if given, variant. Throws unless there is exactly one.
  [[nodiscard]] const Result& result(const std::string& subject, const std::string& variant = "") const;
  /// The subjects of the findings of one kind.
  [[nodiscard]] Strings subjects(const std::string& kind) const;
  [[nodiscard]] std::string messages(const std::string& kind) const;
  /// Those of the first result.
  [[nodiscard]] const Causes& causes() const { return report.causes_of(report.results.at(0)); }
  [[nodiscard]] const HostVerdict& host(const std::string& name) const;
  /// "a, b FAIL repair, c": those that pass have only their names.
  [[nodiscard]] std::string hosts() const;
};

Judged judge_inputs(Inputs inputs, const JudgeOptions& options = {}, const Inputs* baseline = nullptr);
Judged judge_file(const Path& path, const JudgeOptions& options = {});
/// Throws the first complaint if nothing could be read.
Inputs inputs_of(const std::string& text, const std::string& name = "input", const ImportHints& hints = {});
Judged judge_text(const std::string& text, const JudgeOptions& options = {});

}  // namespace shakedown
