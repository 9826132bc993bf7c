#include "analysis/diagnose/diagnose.h"
#include "analysis/import/known_errors.h"

namespace shakedown {
namespace {

class ErrorFindings {
 public:
  /// `hosts` are those of the launch, for an error that names none.
  Finding& add(const ErrorSighting& seen, const Strings& hosts) {
    const Message subject = seen.host.empty() ? (hosts.empty() ? tr("the job") : join_some(hosts, 2))
                                              : seen.host + (seen.device.empty() ? "" : " " + seen.device);
    const Message message =
        tr("{}{}. Check: {}. The log says: {}", seen.error->meaning,
           seen.vendor_code.empty() ? "" : tr("; {}", seen.vendor_code), seen.error->check, seen.quote);
    Finding& finding = findings_[{subject, seen.error->id}];
    // The same whichever input comes first.
    if (finding.message.empty() || message < finding.message) finding.message = message;
    finding.subject = subject;
    finding.brief = seen.error->meaning;
    finding.action = seen.error->action;
    finding.next_step = tr("Check: {}", seen.error->check);
    return finding;
  }

  /// For an error that broke no result, and still keeps hosts from passing.
  void add_blocking(const ErrorSighting& seen, const Strings& hosts) {
    Finding& finding = add(seen, hosts);
    const bool only_there = !seen.host.empty() && seen.error->blames == KnownError::Blames::host;
    if (!finding.blocks_pass) finding.blocks_pass.emplace();
    for (const std::string& host :
         only_there || (hosts.empty() && !seen.host.empty()) ? Strings{seen.host} : hosts)
      add_once(*finding.blocks_pass, host);
    if (only_there) {
      finding.where = Location::of_port(seen.host, seen.device);
    } else if (seen.error->blames == KnownError::Blames::path && !finding.blocks_pass->empty()) {
      finding.where = Location::among(*finding.blocks_pass);
    } else {
      finding.where = Location::named(Location::Kind::fleet, seen.error->id, {}, tr("the job"));
    }
  }

  void write_to(Findings& found) const {
    for (const auto& [key, finding] : findings_) found.add(finding);
  }

 private:
  std::map<std::pair<Message, std::string>, Finding> findings_;
};

void fail_host(const std::string& host, const Message& why, Confidence confidence, Action action,
               Findings& found) {
  Finding finding = suspicion(FindingKind::suspect_host, Location::of_host(host), why, confidence, true);
  finding.action = action;
  finding.fails = true;
  finding.next_step = action == Action::reboot
                          ? tr("Check that host, then run the same command with --resume")
                          : tr("Load the NVIDIA driver, and check it with nvidia-smi");
  found.add_suspect(finding);
}

/// A gate runs where jobs are about to. If the profile or the PCI bus says that a host has GPUs, it must show
/// them.
void find_missing_drivers(const Judgement& judgement, const Cluster& cluster, Findings& found) {
  for (const Host& host : cluster.hosts) {
    const bool expected =
        host.facts.contains(gpus_on_pci_fact) || (judgement.profile && judgement.profile->needs_gpus);
    if (!expected || !host.gpus.empty() || host.gpu_problem() == built_without_cuda()) continue;
    fail_host(host.name, tr("it should have GPUs, and shows none: {}", Message::stored(host.gpu_problem())),
              Confidence::high, Action::configure, found);
  }
}

void fail_lost_hosts(const Run& run, Findings& found) {
  for (const std::string& host : run.lost_hosts) {
    fail_host(host, tr("it stopped answering during the run"),
              run.cluster->host_count() > 2 ? Confidence::high : Confidence::medium, Action::reboot, found);
  }
}

/// Only what is wrong with the host itself fails it.
void report_absence(const Absence& absence, Findings& found) {
  using enum Absence::Cause;
  struct Meaning {
    Message what;
    Action action;
    bool fails;
    Message next_step;
  };
  const Message retest = tr("Check that host, then retest it");
  const std::map<Absence::Cause, Meaning> meanings{
      {no_answer, {tr("it does not answer"), Action::reboot, true, retest}},
      {not_reached,
       {tr("it does not answer, and nor do most others"), Action::retest, false,
        tr("Check the network of the machine that runs accept, and the launcher")}},
      {login,
       {tr("no process may be started on it"), Action::configure, false,
        tr("Allow the login, then retest the host")}},
      {programs,
       {tr("the programs cannot run on it"), Action::configure, false,
        tr("Install the same programs and libraries as on the others, then retest the host")}},
      {gpus,
       {tr("it lacks GPUs"), Action::repair, true, tr("Check nvidia-smi and the kernel's log on that host")}},
      {driver_hangs, {tr("its driver hangs"), Action::reboot, true, retest}},
      {pod,
       {tr("it has no running pod"), Action::retest, false,
        tr("Remove the cause that Kubernetes gives, then retest the node")}}};
  Meaning meaning = meanings.at(absence.cause);
  if (const auto seen = recognise_error(absence.words);
      seen && (absence.cause == gpus || absence.cause == login)) {
    meaning.action = seen->error->action;
    meaning.next_step = tr("Check: {}", seen->error->check);
  }
  Finding finding = suspicion(
      meaning.fails ? FindingKind::suspect_host : FindingKind::not_measured, Location::of_host(absence.host),
      absence.words.empty() ? meaning.what : tr("{}: {}", meaning.what, Message::stored(absence.words)),
      Confidence::high, true);
  finding.action = meaning.action;
  finding.fails = meaning.fails;
  finding.next_step = meaning.next_step;
  found.add_suspect(finding);
}

}  // namespace

void diagnose_errors(const Judgement& judgement, const JudgeOptions& options, Findings& found) {
  ErrorFindings findings;
  std::set<const Run*> unjudged;
  for (const GroupRef& ref : judgement.group_refs()) {
    // The result has not passed, and counts against its hosts by itself.
    for (const ErrorSighting& seen : ref.group().errors)
      findings.add(seen, ref.group().hosts).add({ref}, false);
    if (ref.verdict().status == Status::evidence && !ref.result->run->errors.empty())
      unjudged.insert(ref.result->run);
  }
  for (const Run& run : judgement.inputs->runs) {
    // A setting that a job survives can only have slowed it, and a limit that was met shows that it did not.
    const bool speed_unknown = run.measurements.empty() ? !judgement.speed_judged : unjudged.contains(&run);
    const Strings& hosts = run.measurements.empty() ? run.hosts : *run.measurements[0].groups[0].hosts;
    for (const ErrorSighting& seen : run.errors) {
      if (!seen.error->survivable || seen.error->is_a_lost_link() || (speed_unknown && !run.rehearsal)) {
        findings.add_blocking(seen, hosts);
      } else {
        findings.add(seen, hosts);
      }
    }
    fail_lost_hosts(run, found);
    for (const Absence& absence : run.absences) report_absence(absence, found);
    if (options.gate && run.cluster) find_missing_drivers(judgement, *run.cluster, found);
  }
  findings.write_to(found);
}

}  // namespace shakedown
