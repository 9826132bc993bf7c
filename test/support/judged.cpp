#include "test/support/judged.h"

#include "analysis/diagnose/diagnose.h"
#include "lib/config/text_file.h"

namespace shakedown {

const Result& Judged::result(const std::string& subject, const std::string& variant) const {
  std::vector<const Result*> found;
  for (const Result& candidate : report.results) {
    if (candidate.subject() == subject && (variant.empty() || candidate.measurement->variant == variant)) {
      found.push_back(&candidate);
    }
  }
  if (found.size() != 1) throw Error("there are {} results for {} {}", found.size(), subject, variant);
  return *found[0];
}

Strings Judged::subjects(const std::string& kind) const {
  Strings found;
  for (const Finding& finding : report.findings) {
    if (finding.kind == kind) found.push_back(finding.subject);
  }
  return found;
}

std::string Judged::messages(const std::string& kind) const {
  std::string found;
  for (const Finding& finding : report.findings) found += finding.kind == kind ? finding.message + "\n" : "";
  return found;
}

Judged judge_inputs(Inputs inputs, const JudgeOptions& options, const Inputs* baseline) {
  Judged judged{std::make_unique<Inputs>(std::move(inputs)), {}};
  judged.report = judge(*judged.inputs, options);
  diagnose(judged.report, options, baseline);
  return judged;
}

Judged judge_file(const Path& path, const JudgeOptions& options) {
  return judge_inputs(read_inputs({path}, {}), options);
}

Inputs inputs_of(const std::string& text, const std::string& name, const ImportHints& hints) {
  return {.runs = import_text(decode_text(text), name, hints)};
}

Judged judge_text(const std::string& text, const JudgeOptions& options) {
  return judge_inputs(inputs_of(text), options);
}

}  // namespace shakedown
