// How often the whole analysis names the right part in made-up fleets, and how long it takes.
//
// Usage: scoreboard [FLEETS [WORDS]]
//
// So many fleets of 32 hosts (400), half as many of 128 and a quarter as many of 1,024, in the scenarios
// whose names have the words. Each false blame goes to the standard error.

#include <algorithm>

#include "analysis/decide/assess.h"
#include "analysis/import/inputs.h"
#include "analysis/import/readers.h"
#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "test/pair_fleet/pair_fleet.h"

namespace shakedown {
namespace {

struct Scenario {
  std::string name;
  FleetRecipe recipe;
  double share_slow = 0;
  bool with_topology = true;
};

struct Score {
  std::size_t planted = 0;
  std::size_t found = 0;
  int falsely_blaming = 0;
  /// Of the hosts with nothing wrong in them: all, those that were not accepted, and those sent for repair.
  std::size_t healthy = 0;
  std::size_t held = 0;
  std::size_t repaired = 0;
};

Inputs read_fleet(const PairFleet& fleet, bool with_topology) {
  Inputs inputs =
      import_text(table_of(fleet) + (with_topology ? "\n" + slurm_tree_of(fleet) : ""), "fleet.txt", {});
  combine_inputs(inputs);
  return inputs;
}

void count_healthy_hosts(const Report& report, const PairFleet& fleet, Score& sum) {
  for (const HostVerdict& host : report.hosts) {
    if (fleet.slow_hosts.contains(std::stoi(host.name.substr(1)))) continue;
    ++sum.healthy;
    sum.held += host.status != Verdict::pass ? 1 : 0;
    sum.repaired += host.action == Action::repair ? 1 : 0;
  }
}

void score(const Scenario& scenario, const PairFleet& fleet, Score& sum) {
  std::set<std::pair<FindingKind, std::string>> planted;
  for (const int host : fleet.slow_hosts)
    planted.emplace(FindingKind::suspect_host, fmt::format("n{}", host));
  if (fleet.bad_leaf >= 0 && scenario.with_topology)
    planted.emplace(FindingKind::suspect_switch, fmt::format("leaf{}", fleet.bad_leaf));
  if (scenario.recipe.spine_loss + scenario.recipe.collisions > 0)
    planted.emplace(FindingKind::oversubscribed, "the spine");
  const bool wants_a_group = fleet.bad_leaf >= 0 && !scenario.with_topology;

  const Inputs inputs = read_fleet(fleet, scenario.with_topology);
  bool wrong = false;
  bool grouped = false;
  // Fewer slow rounds cannot be told from chance, so to name such a host is neither asked nor wrong.
  std::set<std::string> seldom_slow;
  for (const auto& [host, times] : fleet.times_slow) {
    const std::string name = fmt::format("n{}", host);
    if (times < 3) planted.erase({FindingKind::suspect_host, *seldom_slow.insert(name).first});
  }
  const Report report = assess(inputs, {});
  count_healthy_hosts(report, fleet, sum);
  for (const Finding& finding : report.findings) {
    if (seldom_slow.contains(finding.subject.english())) continue;
    if (planted.contains({finding.kind, finding.subject.english()})) {
      ++sum.found;
    } else if (wants_a_group && finding.subject.english().starts_with("between ")) {
      grouped = true;
    } else if (finding.is_suspect() || finding.kind == FindingKind::oversubscribed) {
      wrong = true;
      print_problem(fmt::format("{} hosts", fleet.layout.leaves.size()),
                    tr("{}: {}", finding.subject, finding.message).english());
    }
  }
  sum.planted += planted.size() + (wants_a_group ? 1 : 0);
  sum.found += grouped ? 1 : 0;
  sum.falsely_blaming += wrong ? 1 : 0;
}

/// A `rough` fleet has eight rounds, and its row says what became of the healthy hosts.
void print_row(const Scenario& scenario, int fleets, bool rough) {
  std::string row = fmt::format("| {} |", scenario.name);
  for (const auto& [hosts, per_leaf, count] :
       {std::tuple(32, 8, fleets), {128, 16, fleets / 2}, {1024, 32, fleets / 4}}) {
    Score sum;
    for (int seed = 0; seed < count; ++seed) {
      FleetRecipe recipe = scenario.recipe;
      recipe.hosts = hosts;
      recipe.per_leaf = per_leaf;
      recipe.rounds = rough ? 8 : std::array{6, 6, 6, 8, 12}.at(static_cast<std::size_t>(seed % 5));
      recipe.slow_hosts = static_cast<int>(std::lround(scenario.share_slow * hosts));
      recipe.compound = seed % 2 == 1;
      recipe.at_random = seed % 4 >= 2 || !scenario.with_topology;
      score(scenario, make_fleet(recipe, static_cast<unsigned>(100'000 + hosts * 1000 + seed)), sum);
    }
    const std::string found = sum.planted == 0
                                  ? "-"
                                  : fmt::format("{:.1f}%", 100.0 * static_cast<double>(sum.found) /
                                                               static_cast<double>(sum.planted));
    const double held =
        100.0 * static_cast<double>(sum.held) / static_cast<double>(std::max<std::size_t>(sum.healthy, 1));
    row += fmt::format(" {}; {}{} |", found, sum.falsely_blaming,
                       rough ? fmt::format("; {:.0f}%; {}", held, sum.repaired) : "");
  }
  print_line(row);
}

void time_a_large_fleet(const std::string& name, FleetRecipe recipe) {
  recipe.hosts = 10'240;
  recipe.per_leaf = 32;
  recipe.rounds = 12;
  const PairFleet fleet = make_fleet(recipe, 1);
  const Stopwatch took;
  Score sum;
  score({name, recipe}, fleet, sum);
  print_line(fmt::format("{}: {} of {} found, {} false blame, in {:.2f} s", name, sum.found, sum.planted,
                         sum.falsely_blaming > 0 ? "with" : "no", took.seconds()));
}

}  // namespace
}  // namespace shakedown

int main(int argc, char** argv) try {
  using namespace shakedown;
  const int fleets = argc > 1 ? parse_integer(argv[1], 0) : 400;
  const std::vector<Scenario> scenarios{
      {"Healthy, 3% noise", {}},
      {"Healthy, 5% noise, no topology", {.noise = 0.05}, 0, false},
      {"Healthy, and one result in 50 disturbed", {.strays = 0.02, .variety = 0.01}},
      {"5% of hosts 10% slow, 3% noise", {.host_loss = 0.1}, 0.05},
      {"The same with no topology", {.host_loss = 0.1}, 0.05, false},
      {"5% of hosts 20% slow, 5% noise", {.noise = 0.05, .host_loss = 0.2}, 0.05},
      {"30% of hosts 20% slow, 5% noise", {.noise = 0.05, .host_loss = 0.2}, 0.3},
      {"30% of hosts 10% slow, 3% noise", {.host_loss = 0.1}, 0.3},
      {"A leaf 20% slow, 5% noise", {.noise = 0.05, .leaf_loss = 0.2}},
      {"A leaf's uplinks 20% slow, 5% noise", {.noise = 0.05, .uplink_loss = 0.2}},
      {"Uplinks 50% slow, 3% noise, no topology", {.uplink_loss = 0.5}, 0, false},
      {"2:1 by design, 3% noise", {.spine_loss = 0.5}}};
  const std::vector<Scenario> rough{
      {"Rough: heavy tails", {.noise = 0.02, .heavy_tails = true}},
      {"Rough: one result in 30 disturbed", {.noise = 0.01, .strays = 0.033}},
      {"Rough: the same, and 5% of hosts 30% slow", {.noise = 0.01, .host_loss = 0.3, .strays = 0.033}, 0.05},
      {"Rough: 5% of hosts 40% slow in half of the rounds",
       {.noise = 0.02, .host_loss = 0.4, .slow_rounds = 0.5},
       0.05},
      {"Rough: the same in a quarter of the rounds",
       {.noise = 0.02, .host_loss = 0.4, .slow_rounds = 0.25},
       0.05},
      {"Rough: a fifth of the crossings collide", {.noise = 0.02, .collisions = 0.2}},
      {"Rough: half of them collide", {.noise = 0.02, .collisions = 0.5}},
      {"Rough: the same, and 5% of hosts 30% slow",
       {.noise = 0.02, .host_loss = 0.3, .collisions = 0.5},
       0.05},
      {"Rough: a tenth of the hosts misplaced", {.noise = 0.02, .misplaced = 0.1}},
      {"Rough: the same, and a leaf's uplinks 30% slow",
       {.noise = 0.02, .uplink_loss = 0.3, .misplaced = 0.1}}};
  const std::vector<Scenario> large{
      {"10,240 hosts, 1% of them and a leaf slow", {.slow_hosts = 102, .host_loss = 0.2, .leaf_loss = 0.2}},
      {"10,240 hosts, 30% of them slow", {.noise = 0.05, .slow_hosts = 3072, .host_loss = 0.2}},
      {"10,240 hosts, 2:1", {.spine_loss = 0.5}}};
  const std::string words = argc > 2 ? argv[2] : "";
  print_line(fmt::format("| Found; fleets with false blame | {} of 32 hosts | {} of 128 | {} of 1,024 |",
                         fleets, fleets / 2, fleets / 4));
  for (const Scenario& scenario : scenarios)
    if (contains(scenario.name, words)) print_row(scenario, fleets, false);
  print_line("| The same; healthy hosts held; healthy hosts sent for repair | | | |");
  for (const Scenario& scenario : rough)
    if (contains(scenario.name, words)) print_row(scenario, fleets, true);
  for (const Scenario& scenario : large)
    if (contains(scenario.name, words)) time_a_large_fleet(scenario.name, scenario.recipe);
  return 0;
} catch (const std::exception& error) {
  shakedown::print_problem("scoreboard", error.what());
  return 2;
}
