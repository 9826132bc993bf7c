#include "analysis/diagnose/diagnose.h"

namespace shakedown {
namespace {

class ErrorFindings {
 public:
  /// `hosts` are those of the launch, for an error that names none.
  void add(const ErrorSighting& seen, const Strings& hosts, bool blocks_pass) {
    const Message subject = seen.host.empty() ? (hosts.empty() ? tr("the job") : join_some(hosts, 2))
                                              : seen.host + (seen.device.empty() ? "" : " " + seen.device);
    const Message message =
        tr("{}{}. Check: {}. The log says: {}", seen.error->meaning,
           seen.vendor_code.empty() ? "" : tr("; {}", seen.vendor_code), seen.error->check, seen.quote);
    Finding& finding = findings_[{subject, seen.error->id}];
    // The same whichever input comes first.
    if (finding.message.empty() || message < finding.message) finding.message = message;
    finding.kind = FindingKind::known_error;
    finding.subject = subject;
    finding.action = seen.error->action;
    if (!blocks_pass) return;
    const bool only_there = !seen.host.empty() && seen.error->blames == KnownError::Blames::host;
    for (const std::string& host : only_there ? Strings{seen.host} : hosts)
      add_once(finding.blocks_pass ? *finding.blocks_pass : finding.blocks_pass.emplace(), host);
    if (!finding.blocks_pass) finding.blocks_pass = seen.host.empty() ? Strings{} : Strings{seen.host};
  }

  void write_to(Report& report) const {
    for (const auto& [key, finding] : findings_) report.add_finding(finding);
  }

 private:
  std::map<std::pair<Message, std::string>, Finding> findings_;
};

}  // namespace

void diagnose_errors(Report& report) {
  ErrorFindings findings;
  std::map<const Run*, Strings> unjudged;
  for (const GroupRef& ref : report.group_refs()) {
    const Group& group = ref.group();
    // The result has not passed, and counts against its hosts by itself.
    for (const ErrorSighting& seen : group.errors) findings.add(seen, group.hosts, false);
    if (ref.verdict().status == Status::evidence && !ref.result->run->errors.empty())
      unjudged[ref.result->run] = group.hosts;
  }
  for (const Run& run : report.inputs->runs) {
    // What a job survives can only have slowed it, and a limit that was met shows that it did not.
    const bool speed_unknown = run.measurements.empty() ? !report.speed_judged : unjudged.contains(&run);
    const Strings& hosts = run.measurements.empty() ? run.hosts : *run.measurements[0].groups[0].hosts;
    for (const ErrorSighting& seen : run.errors) {
      findings.add(seen, hosts, !seen.error->survivable || (speed_unknown && !run.rehearsal));
    }
    for (const std::string& host : run.lost_hosts) {
      report.add_suspect(
          {.kind = FindingKind::suspect_host,
           .subject = host,
           .message = run.cluster ? tr("it stopped answering during the run") : tr("it does not answer"),
           .confidence =
               !run.cluster || run.cluster->host_count() > 2 ? Confidence::high : Confidence::medium,
           .sides = {{host}},
           .action = Action::reboot});
    }
  }
  findings.write_to(report);
}

}  // namespace shakedown
