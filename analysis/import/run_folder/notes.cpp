#include "analysis/import/run_folder/notes.h"

#include "analysis/import/known_errors.h"
#include "analysis/import/run_folder/record.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// "nccl_matrix.2.h5" is that of "nccl_matrix.h5".
bool is_relaunch_of(const Run& later, const Run& first, const Strings& dead) {
  if (!later.cluster || later.tool != first.tool || later.stage() != first.stage() ||
      later.cluster->hosts.size() >= first.cluster->hosts.size())
    return false;
  std::set<std::string> accounted(dead.begin(), dead.end());
  for (const Host& host : later.cluster->hosts) accounted.insert(host.name);
  return std::ranges::all_of(first.cluster->hosts,
                             [&](const Host& host) { return accounted.contains(host.name); });
}

void forget_the_loss(Run& run, const Strings& dead) {
  const auto is_dead = [&](const std::string& host) { return has(dead, host); };
  for (Measurement& measurement : run.measurements) {
    std::erase_if(measurement.groups, [&](const Group& group) {
      if (group.health == Health::sound || group.trouble == FailureKind::wrong_data) return false;
      return group.health != Health::failed || group.trouble == FailureKind::lost ||
             std::ranges::any_of(group.hosts, is_dead);
    });
  }
  std::erase_if(run.measurements, [](const Measurement& measurement) { return measurement.groups.empty(); });
  // The note has the last word on who was lost: a rank that is cut off accuses those that are not.
  run.lost_hosts.clear();
  run.failures.clear();
}

/// A retest that was cut short shows what failed in it, and closes nothing. Nor does a case that its few
/// hosts were too few for ask anything of them.
void keep_what_a_retest_showed(Run& run) {
  for (Measurement& measurement : run.measurements) {
    std::erase_if(measurement.groups, [&](const Group& group) {
      if (!run.ended) return group.health != Health::failed;
      return group.hosts.empty() && group.health == Health::not_run && measurement.item.empty() &&
             run.cluster;
    });
  }
  std::erase_if(run.measurements, [](const Measurement& measurement) { return measurement.groups.empty(); });
  if (run.ended && run.tool != Tool::accept) return;
  run.gaps.clear();
  run.errors.clear();
  if (!run.ended) run.notes.push_back(tr("this retest did not end, so only its failures count"));
}

/// `last` is the stage's last launch.
void leave_gap_for_the_rest(Run& note, const Run& last) {
  std::set<std::string> measured;
  for (const Host& host : last.cluster->hosts) measured.insert({host.name, host.machine});
  // A search is for the hosts that there are.
  std::erase_if(note.hosts, [&](const std::string& host) {
    return measured.contains(host) || note.own_name == "locate";
  });
  note.errors.clear();
  note.gaps.clear();
  if (!note.hosts.empty())
    note.gaps = {tr("Not measured by {} on {}", note.own_name, short_host_list(note.hosts))};
}

/// With a `cause`, only those that were absent for it.
Strings absent_hosts(const std::vector<Run*>& runs, std::optional<Absence::Cause> cause = {}) {
  Strings hosts;
  for (const Run* run : runs) {
    for (const Absence& absence : run->absences)
      if (!cause || absence.cause == *cause) hosts.push_back(absence.host);
  }
  return hosts;
}

void apply_to_folder(const std::vector<Run*>& runs) {
  const Strings absent = absent_hosts(runs);
  const Strings without_a_pod = absent_hosts(runs, Absence::Cause::pod);
  int attempt = 0;
  for (const Run* run : runs) attempt = std::max(attempt, run->attempt);
  std::map<std::string, const Run*> last_launches;
  for (Run* run : runs) {
    if (!run->cluster) continue;
    const auto relaunches_it = [&](const Run* later) { return is_relaunch_of(*later, *run, absent); };
    if (std::ranges::any_of(runs, relaunches_it)) {
      forget_the_loss(*run, absent);
      if (!std::exchange(run->ended, true)) run->gaps.pop_back();
      continue;
    }
    last_launches[run->stage()] = run;
    // To the other ranks, a pod that is deleted looks like a host that dies.
    if (std::ranges::find_first_of(run->lost_hosts, without_a_pod) != run->lost_hosts.end())
      forget_the_loss(*run, absent);
  }
  std::set<std::string> noted;
  for (Run* run : runs) {
    if (run->tool == Tool::accept && !run->own_name.empty()) {
      if (last_launches.contains(run->own_name)) leave_gap_for_the_rest(*run, *last_launches[run->own_name]);
      // An earlier release's folder can say it twice.
      if (!noted.insert(run->own_name).second) run->gaps.clear();
    }
    if (attempt == 0) continue;
    run->attempt = attempt;
    run->retest_of = Path(run->source).parent_path().parent_path() / "";
    keep_what_a_retest_showed(*run);
  }
}

std::vector<Run> notes_of(const AcceptRecord& record, const Path& source) {
  Strings names;
  for (const ExpectedHost& host : record.hosts) names.push_back(host.name);
  std::vector<Run> notes;
  for (std::size_t number = 0; number < std::max<std::size_t>(record.attempts.size(), 1); ++number) {
    const Path folder = results_of_attempt(source.parent_path(), number);
    Run& note = notes.emplace_back(Run{.source = number == 0 ? source : folder / "",
                                       .tool = Tool::accept,
                                       .attempt = static_cast<int>(number)});
    if (number == 0) {
      note.hosts = names;
      note.expects_hosts = true;
      note.choices = StoredChoices{record.cluster, record.options.rails, record.without};
    }
    if (record.attempts.empty()) break;
    note.absences = record.attempts[number].absences;
    for (Absence& absence : note.absences) add_once(note.hosts, absence.host = record.name_at(absence.host));
    for (const StageRecord& stage : record.attempts[number].stages) {
      if (stage.needed && number == 0)
        notes.push_back(note_of_stage(folder, stage.name, names, stage.complaint));
    }
  }
  return notes;
}

/// Each is one line, known by how it begins.
std::vector<Run> read_earlier_note(const std::string& text, const Path& source) {
  const std::string line(trim(std::string_view(text).substr(0, text.find('\n'))));
  std::string rest;
  const auto begins = [&](std::string_view start) {
    rest = line.substr(std::min(start.size(), line.size()));
    return line.starts_with(start);
  };
  Run note{.source = source, .tool = Tool::accept};
  if (begins("Not measured by ")) {
    const std::size_t colon = std::min(rest.find(':'), rest.size());
    note = note_of_stage("", rest.substr(0, colon), {},
                         std::string(trim(rest.substr(std::min(colon + 1, rest.size())))));
    note.source = source;
  } else if (begins("No answer to accept from: ")) {
    note.hosts = expand_hosts(rest);
    for (const std::string& host : note.hosts) note.absences.push_back({host});
  } else if (begins("Cluster named to accept: ")) {
    note.choices = StoredChoices{rest.substr(0, 200)};
  } else if (begins("Retest by accept, number ")) {
    note.attempt = parse_integer(rest, 1, 10'000);
  } else {
    return {};
  }
  return {note};
}

}  // namespace

std::vector<Run> read_accept_notes(const std::string& text, const std::string& source) {
  const std::optional<AcceptRecord> record = parse_record(text);
  return record ? notes_of(*record, source) : read_earlier_note(text, source);
}

Run note_of_stage(const Path& folder, const std::string& stage, const Strings& hosts,
                  const std::string& complaint) {
  const Message why =
      complaint.empty() ? tr("this stage has left no result yet") : Message::stored(complaint.substr(0, 600));
  Run note{.source = folder / stage,
           .tool = Tool::accept,
           .own_name = stage,
           .gaps = {tr("Not measured by {}: {}", stage, why)},
           .hosts = hosts};
  if (auto seen = recognise_error(complaint)) note.errors = {*seen};
  return note;
}

void apply_accept_notes(Inputs& inputs) {
  std::set<std::string> names;
  std::map<Path, std::vector<Run*>> folders;
  for (const Run& note : inputs.runs) {
    if (note.tool != Tool::accept) continue;
    folders[Path(note.source).parent_path()];
    if (!note.choices->cluster.empty()) names.insert(note.choices->cluster);
    if (!note.choices->rails.empty()) inputs.rails = Rails::parse(note.choices->rails);
    for (const std::string& host : note.choices->without) add_once(inputs.without, host);
  }
  if (folders.empty()) return;
  inputs.cluster_name = join(Strings(names.begin(), names.end()));
  for (Run& run : inputs.runs) {
    if (const auto found = folders.find(Path(run.source).parent_path()); found != folders.end())
      found->second.push_back(&run);
  }
  for (const auto& [folder, runs] : folders) apply_to_folder(runs);
  std::erase_if(inputs.runs, [](const Run& run) {
    return run.tool == Tool::accept && run.gaps.empty() && run.hosts.empty();
  });
}

}  // namespace shakedown
