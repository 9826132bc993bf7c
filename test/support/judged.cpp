#include "test/support/judged.h"

#include "analysis/decide/assess.h"
#include "analysis/import/readers.h"
#include "lib/core/files/text_file.h"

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
    if (name_of(finding.kind) == kind) found.push_back(finding.subject.english());
  }
  return found;
}

std::string Judged::messages(const std::string& kind) const {
  std::string found;
  for (const Finding& finding : report.findings)
    found += name_of(finding.kind) == kind ? finding.message.english() + "\n" : "";
  return found;
}

const HostVerdict& Judged::host(const std::string& name) const {
  for (const HostVerdict& host : report.hosts) {
    if (host.name == name) return host;
  }
  throw Error("there is no host {}", name);
}

std::string Judged::hosts() const {
  Strings lines;
  for (const HostVerdict& host : report.hosts) {
    lines.push_back(host.name + (host.status == Verdict::pass
                                     ? ""
                                     : fmt::format(" {} {}", name_of(host.status), name_of(host.action))));
  }
  return join(lines);
}

Judged judge_inputs(Inputs inputs, const JudgeOptions& options, const Inputs* baseline) {
  Judged judged{std::make_unique<Inputs>(std::move(inputs)), {}};
  judged.report =
      assess(*judged.inputs, options, baseline != nullptr ? EarlierRuns{{{"", *baseline}}} : EarlierRuns{});
  return judged;
}

Judged judge_file(const Path& path, const JudgeOptions& options) {
  return judge_inputs(read_inputs({path}, {}), options);
}

Inputs inputs_of(const std::string& text, const std::string& name, const ImportHints& hints) {
  Inputs inputs = import_text(decode_text(text), name, hints);
  if (inputs.runs.empty() && !inputs.unreadable.empty()) throw Error("{}", inputs.unreadable[0]);
  combine_inputs(inputs);
  return inputs;
}

Judged judge_text(const std::string& text, const JudgeOptions& options) {
  return judge_inputs(inputs_of(text), options);
}

}  // namespace shakedown
