#include "analysis/import/results/vote.h"

namespace shakedown {
namespace {

/// By computation.
using Hashes = std::map<std::string, std::string>;

Hashes hashes_in(const std::string& lines) {
  Hashes hashes;
  for (const std::string& line : split(lines, "\n")) {
    const std::size_t equals = line.find('=');
    hashes[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return hashes;
}

/// The results that have all their hashes in common. In a healthy fleet there is one for each kind of GPU.
struct SameResults {
  /// A GPU has one vote, however often it ran.
  std::set<std::string> uuids;
  std::vector<Group*> groups;
};

/// For one computation: the GPUs that gave each hash.
class VoteCount {
 public:
  void add(const std::string& hash, const std::set<std::string>& uuids) {
    gpus_[hash].insert(uuids.begin(), uuids.end());
  }
  [[nodiscard]] std::size_t votes_for(const std::string& hash) const { return gpus_.at(hash).size(); }
  /// Those of the best other hash; 0 if all agree.
  [[nodiscard]] std::size_t votes_against(const std::string& hash) const {
    std::size_t most = 0;
    for (const auto& [other, uuids] : gpus_)
      if (other != hash) most = std::max(most, uuids.size());
    return most;
  }

 private:
  std::map<std::string, std::set<std::string>> gpus_;
};

void conclude_vote(const Hashes& own, const std::map<std::string, VoteCount>& counts, Group& outcome) {
  Strings outvoted;
  Strings disputed;
  std::size_t most_for = 0;
  std::size_t most_against = 0;
  std::size_t sharers = 0;
  for (const auto& [name, hash] : own) {
    const std::size_t votes = counts.at(name).votes_for(hash);
    const std::size_t against = counts.at(name).votes_against(hash);
    most_for = std::max(most_for, votes);
    if (votes > against) continue;
    most_against = std::max(most_against, against);
    sharers = std::max(sharers, votes);
    // Two broken GPUs would hardly give the same wrong result, and other software would.
    (votes == 1 && against > 1 ? outvoted : disputed).push_back(name);
  }
  outcome.points = {{.value = static_cast<double>(outvoted.size())}};
  outcome.figures.json.edit()["wrong_in"] = outvoted;
  if (!outvoted.empty()) {
    outcome.worsen(Health::failed,
                   tr("{} like GPUs agree on the result of {}, and this GPU alone gives another",
                      most_against, join_some(outvoted, 3)),
                   FailureKind::wrong_data);
  } else if (!disputed.empty()) {
    outcome.worsen(
        Health::unreliable,
        sharers > 1
            ? tr("{} like GPUs agree on one result of {}, and {} on another. Compare their software and "
                 "its settings",
                 sharers, join_some(disputed, 3), most_against)
            : tr("its result of {} differs from another GPU's, and no third GPU shows which is right",
                 join_some(disputed, 3)));
  } else if (most_for < 2) {
    outcome.worsen(Health::not_run, tr("no other GPU has its model and its software"));
  }
}

void hold_vote(const std::map<std::string, SameResults>& by_hashes) {
  std::map<std::string, VoteCount> counts;
  for (const auto& [lines, same] : by_hashes)
    for (const auto& [name, hash] : hashes_in(lines)) counts[name].add(hash, same.uuids);
  for (const auto& [lines, same] : by_hashes) {
    Group outcome{.figures = same.groups[0]->figures};
    conclude_vote(hashes_in(lines), counts, outcome);
    for (Group* group : same.groups) {
      group->points = outcome.points;
      group->health = outcome.health;
      group->trouble = outcome.trouble;
      group->reason = outcome.reason;
      group->figures = outcome.figures;
    }
  }
}

/// By kind of GPU, and then by their hashes.
using Voters = std::map<std::string, std::map<std::string, SameResults>>;

void add_voters(Voters& voters, std::vector<Group>& groups, const Cluster& cluster) {
  std::map<std::string, const Host*> hosts;
  for (const Host& host : cluster.hosts) hosts[host.name] = &host;
  for (Group& group : groups) {
    const std::string hashes = group.figures.text("hashes");
    if (hashes.empty()) {
      group.worsen(Health::not_run, tr("it did not get this far"));
      continue;
    }
    SameResults& same = voters[group.figures.text("kind")][hashes];
    same.groups.push_back(&group);
    for (const int gpu : group.gpus)
      same.uuids.insert(hosts.at(group.hosts[0])->gpus.at(static_cast<std::size_t>(gpu)).uuid);
  }
}

}  // namespace

void vote_on_hashes(std::vector<Run>& runs) {
  Voters voters;
  for (Run& run : runs) {
    for (Measurement& measurement : run.measurements) {
      if (measurement.test == "corruption_vote" && run.cluster)
        add_voters(voters, measurement.groups, *run.cluster);
    }
  }
  for (const auto& [kind, by_hashes] : voters) hold_vote(by_hashes);
}

}  // namespace shakedown
