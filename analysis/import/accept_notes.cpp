#include "analysis/import/accept_notes.h"

#include "analysis/import/known_errors.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// "nccl_matrix.2.h5" is that of "nccl_matrix.h5".
bool is_relaunch_of(const Run& later, const Run& first, const Strings& dead) {
  const auto stage_of = [](const Run& run) {
    return Path(run.source).replace_extension().replace_extension();
  };
  if (!later.cluster || later.tool != first.tool || stage_of(later) != stage_of(first) ||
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
  if (!std::exchange(run.ended, true)) run.gaps.pop_back();
}

}  // namespace

std::optional<Run> read_accept_note(const std::string& text, const std::string& source) {
  const std::string line(trim(std::string_view(text).substr(0, text.find('\n'))));
  Run note{.source = source, .tool = Tool::accept};
  if (line.starts_with(not_measured_note)) {
    const std::string stage =
        line.substr(not_measured_note.size(), line.find(':') - not_measured_note.size());
    note.own_name = stage == "rdma_gpu" ? "rdma_matrix" : stage == "locate" ? "nccl_matrix" : stage;
    note.gaps.push_back(Message::stored(line.substr(0, 600)));
    if (auto seen = recognise_error(note.gaps[0].english())) note.errors = {*seen};
  } else if (line.starts_with(dead_hosts_note)) {
    note.hosts = note.lost_hosts = expand_hosts(line.substr(dead_hosts_note.size()));
  } else if (line.starts_with(cluster_note)) {
    note.own_name = line.substr(cluster_note.size(), 200);
    note.names_the_cluster = true;
  } else if (line.starts_with(retest_note)) {
    note.attempt = parse_integer(line.substr(retest_note.size()), 1, 10'000);
  } else {
    return std::nullopt;
  }
  return note;
}

void apply_accept_notes(Inputs& inputs) {
  std::set<std::string> names;
  for (const Run& note : inputs.runs)
    if (note.names_the_cluster) names.insert(note.own_name);
  inputs.cluster_name = join(Strings(names.begin(), names.end()));
  std::erase_if(inputs.runs, std::mem_fn(&Run::names_the_cluster));
  for (const Run& note : inputs.runs) {
    if (note.tool != Tool::accept) continue;
    for (Run& run : inputs.runs) {
      if (Path(run.source).parent_path() != Path(note.source).parent_path()) continue;
      if (note.attempt > 0) {
        run.attempt = note.attempt;
        run.retest_of = Path(note.source).parent_path().parent_path() / "";
      }
      const auto relaunches_it = [&](const Run& later) {
        return is_relaunch_of(later, run, note.lost_hosts);
      };
      if (run.cluster && std::ranges::any_of(inputs.runs, relaunches_it))
        forget_the_loss(run, note.lost_hosts);
    }
  }
}

}  // namespace shakedown
