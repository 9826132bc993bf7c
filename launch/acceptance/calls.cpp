#include "launch/acceptance/calls.h"

#include "analysis/import/run_folder/checksums.h"
#include "launch/acceptance/hand_over.h"
#include "lib/core/host_list.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

/// One for each host. A host that the launcher may not use is not asked.
std::vector<HostAnswer> ask_hosts(const Request& request, const Launcher& launcher, const Strings& hosts,
                                  const HostNeeds& needs) {
  Strings usable = hosts;
  std::erase_if(
      usable, [&](const std::string& host) { return !launcher.may_use(host) || has(request.without, host); });
  std::vector<HostAnswer> answers =
      usable.empty() ? std::vector<HostAnswer>{} : launcher.probe(usable, needs, request.patience_s);
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    if (index < answers.size() && answers[index].address == hosts[index]) continue;
    HostAnswer& unasked =
        *answers.insert(answers.begin() + static_cast<std::ptrdiff_t>(index), {hosts[index]});
    if (!has(request.without, hosts[index]))
      unasked.absence = Absence{hosts[index], Absence::Cause::login, "it is outside the allocation"};
  }
  if (interrupted()) throw Error("interrupted before anything was measured");
  return answers;
}

bool is_fit(const HostAnswer& answer) { return !answer.name.empty() && !answer.absence; }

void learn_names(AcceptRecord& record, const std::vector<HostAnswer>& answers) {
  for (const HostAnswer& answer : answers) {
    if (answer.name.empty() || record.name_at(answer.address) != answer.address) continue;
    // The programs number the machines that share a name in the same way.
    std::string name = answer.name;
    for (int use = 2; std::ranges::any_of(
             record.hosts,
             [&](const ExpectedHost& host) { return host.name == name && host.address != answer.address; });
         ++use)
      name = fmt::format("{}#{}", answer.name, use);
    std::ranges::find(record.hosts, answer.address, &ExpectedHost::address)->name = name;
  }
}

/// The name that the report has for each of these.
Strings names_in(const RunFolder& folder, const Strings& hosts) {
  Strings names;
  for (const std::string& host : hosts) {
    const std::string address = folder.record.address_of(host);
    if (std::ranges::count(folder.record.hosts, address, &ExpectedHost::address) == 0)
      throw Error("'{}' is no host of {}. Name it as the report does", host, folder.name);
    add_once(names, folder.record.name_at(address));
  }
  return names;
}

/// Returns whether it left any results. If not, the folder is as it was.
bool measure_again(const Session& session, const Pass& pass) {
  session.folder.record.attempts.emplace_back();
  measure(session, pass);
  const Path results = results_of_attempt("results", pass.attempt);
  const auto is_results = [](const fs::directory_entry& entry) { return entry.path().extension() == ".h5"; };
  if (std::ranges::any_of(fs::directory_iterator(results), is_results)) return true;
  fs::remove_all(results);
  session.folder.record.attempts.pop_back();
  return false;
}

/// The hosts that answer, with their GPUs and the directory checked.
std::vector<HostAnswer> meet_hosts(Request& request, const Launcher& launcher) {
  const Strings hosts = request.hosts.empty() ? launcher.own_hosts() : request.hosts;
  AcceptOptions& options = request.options;
  options.gpus = request.gpus.value_or(1);
  std::vector<HostAnswer> answers = ask_hosts(
      request, launcher, hosts, needs_of(plan_stages(options, request.profile, hosts.size()), options));
  // The most that any host shows, so that one which has lost a GPU stands out.
  options.gpus = request.gpus.value_or(std::ranges::max(answers, {}, &HostAnswer::gpus).gpus);
  if (std::ranges::none_of(answers, is_fit)) {
    const auto absent =
        std::ranges::find_if(answers, [](const HostAnswer& answer) { return answer.absence.has_value(); });
    if (absent == answers.end()) throw Error("--without leaves no host to measure");
    print_line("No host answered as it should. " + describe(*absent->absence));
    return answers;
  }
  // A run's folder keeps its first directory, and so would keep a slip.
  if (!options.directory.empty() && std::ranges::none_of(answers, &HostAnswer::has_directory))
    throw Error("no host has the directory {}", options.directory);
  check_clauses(request, hosts.size());
  if (options.gpus == 0) {
    print_line("No GPU was found, so the collectives run on MPI and host memory.");
    print_line("That tests the launch, and cannot pass a profile for GPUs.");
    if (launcher.options().name == "kubernetes") {
      print_line(
          "If the nodes have GPUs, the pods may need 'spec: {runtimeClassName: nvidia}' in --pod-patch.");
    }
  }
  return answers;
}

Pass plan_first_pass(const Session& session, const std::vector<HostAnswer>& answers) {
  AcceptRecord& record = session.folder.record;
  learn_names(record, answers);
  record.without = names_in(session.folder, session.request.without);
  Pass pass{.stages = plan_stages(record.options, session.request.profile, record.hosts.size())};
  std::vector<Absence>& absences = record.attempts[0].absences;
  for (const HostAnswer& answer : answers) {
    if (has(record.without, record.name_at(answer.address))) continue;
    pass.hosts.push_back(answer.address);
    // If none can take part, each stage says so itself, and the same command can be tried again.
    if (!answer.absence || std::ranges::none_of(answers, is_fit) ||
        std::ranges::count(absences, answer.address, &Absence::host) > 0)
      continue;
    // Nor has a host that is gone by now missed a run that had finished.
    if (!fs::exists("logs/finished"))
      print_line(describe(absences.emplace_back(*answer.absence)) + ". Going on with the other hosts");
  }
  return pass;
}

/// Leaves out the partners that cannot be had, until all hosts of the plan have answered. Nothing if one that
/// it needs cannot.
std::optional<Pass> plan_with_hosts_at_hand(const Session& session, const Report& report, Strings retested) {
  AcceptRecord& record = session.folder.record;
  Strings partners = partners_in(report);
  std::erase_if(partners,
                [&](const std::string& host) { return !session.launcher.may_use(record.address_of(host)); });
  while (!retested.empty()) {
    Pass pass = plan_retest(session.folder, report, retested, partners);
    if (!std::ranges::all_of(pass.hosts,
                             [&](const std::string& host) { return session.launcher.may_use(host); })) {
      throw Error("this retest needs {}, which the allocation lacks in part. Run: {}", host_list(pass.hosts),
                  retest_command(session, report, retested));
    }
    if (pass.hosts.empty()) return std::nullopt;
    const std::vector<HostAnswer> answers = ask_hosts(
        {.patience_s = session.request.patience_s}, session.launcher, pass.hosts, needs_of(pass.stages, {}));
    if (std::ranges::all_of(answers, is_fit)) {
      learn_names(record, answers);
      return pass;
    }
    std::size_t dropped = 0;
    for (const HostAnswer& answer : answers) {
      if (!answer.absence) continue;
      print_line(describe(*answer.absence));
      dropped += std::erase(partners, record.name_at(answer.address)) +
                 std::erase(retested, record.name_at(answer.address));
    }
    if (dropped == 0) break;
  }
  return std::nullopt;
}

}  // namespace

int accept_cluster(Request request, const Launcher& launcher) {
  const std::vector<HostAnswer> answers = meet_hosts(request, launcher);
  std::vector<ExpectedHost> hosts;
  for (const HostAnswer& answer : answers) hosts.push_back({answer.address, answer.address});
  RunFolder folder(request, hosts);
  const Session session{request, launcher, folder};
  const Pass pass = plan_first_pass(session, answers);
  try {
    // The record comes first, since that is what makes the folder a run.
    folder.save();
    fs::remove("logs/finished");
    if (request.profile) write_file("configs/profile.yaml", to_yaml(*request.profile));
    bool finished = measure(session, pass);
    auto assessed = std::make_unique<Assessment>();
    if (const Pass repeat = plan_repeat(folder, assessed->report);
        finished && !folder.record.repeated && !repeat.stages.empty()) {
      print_line("Repeating the cases that a faulty host took part in, on " + host_list(repeat.hosts));
      measure_again(session, repeat);
      folder.save();
      assessed = std::make_unique<Assessment>();
    }
    finished = finished && !interrupted();
    folder.record.repeated = folder.record.repeated || finished;
    const int verdict = hand_over(session, assessed->report);
    if (finished && fs::exists(checksums_name)) write_file("logs/finished", "");
    if (!finished) print_line("Not every stage finished. The same command runs the rest");
    return verdict;
  } catch (const std::exception& error) {
    print_problem("accept", error.what());
    return static_cast<int>(ExitCode::incomplete);
  }
}

int continue_run(const Request& request, const Launcher& launcher) {
  RunFolder folder(request);
  const Session session{request, launcher, folder};
  const Strings retested = names_in(folder, request.retest);
  Strings without = request.without.empty() ? folder.record.without : names_in(folder, request.without);
  std::erase_if(without, [&](const std::string& host) { return has(retested, host); });
  if (without.size() == folder.record.hosts.size()) throw Error("--without leaves no host to judge");
  if (!retested.empty()) {
    const Assessment before(false);
    const std::optional<Pass> pass = plan_with_hosts_at_hand(session, before.report, retested);
    if (pass) {
      Strings partners = pass->hosts;
      for (const std::string& host : request.retest) std::erase(partners, folder.record.address_of(host));
      print_line("Retesting " + host_list(retested) +
                 (partners.empty() ? "" : " with " + host_list(partners)));
    }
    if (!pass || !measure_again(session, *pass)) {
      folder.restore();
      print_line("The retest measured nothing, so the verdict, the reports and the bundle are as they were");
      return static_cast<int>(before.report.verdict == Verdict::fail ? Verdict::fail : Verdict::incomplete);
    }
  }
  folder.record.without = without;
  folder.save();
  return hand_over(session, Assessment().report);
}

}  // namespace shakedown
