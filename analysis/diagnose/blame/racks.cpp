// Slow neighbours, whose cause is likelier their rack than each of them.

#include "analysis/diagnose/blame/fault_list.h"
#include "lib/core/host_list.h"
#include "lib/plan/losses/strays.h"

namespace shakedown {
namespace {

/// The tests in which it is slow or hot. None if anything else is wrong with it, which no rack would explain.
std::set<Test> slow_tests_of(const OpenFault& fault) {
  if (fault.holds.empty() || fault.by_facts == Action::configure) return {};
  std::set<Test> tests;
  for (const Evidence& evidence : fault.evidence) {
    const Test& test = evidence.measurement().test;
    if (evidence.group().health != Health::sound) return {};
    if (!test.is_a_speed() && !has(Strings{"C", "%"}, test->unit)) return {};
    tests.insert(test);
  }
  return tests;
}

/// Whether `slow` of a rack's `size` hosts are too many, at the rate at which the other hosts are slow.
bool is_no_coincidence(std::size_t slow, std::size_t size, std::size_t slow_elsewhere,
                       std::size_t hosts_elsewhere, std::size_t rack_count) {
  constexpr double by_chance = 0.01;
  if (slow < 2 || (slow == 2 && size > 2) || hosts_elsewhere == 0) return false;
  const double rate =
      (static_cast<double>(slow_elsewhere) + 0.5) / (static_cast<double>(hosts_elsewhere) + 1);
  return static_cast<double>(rack_count) * binomial_tail(slow, size, rate) < by_chance;
}

/// Of its figures in the test, the one furthest on the bad side, as a number that is lower when worse.
double worst_in(const OpenFault& fault, const Test& test) {
  double worst = unknown;
  for (const Evidence& evidence : fault.evidence) {
    if (evidence.measurement().test == test)
      worst = std::fmin(worst, (test.less_is_better() ? -1 : 1) * evidence.verdict().value);
  }
  return worst;
}

/// One slow GPU is that GPU's fault, unless its rack is slow and it is no worse than the rest.
void merge_into_rack(FaultList& faults, const std::string& name, const Test& test,
                     const std::vector<OpenFault*>& slow) {
  OpenFault& rack = faults.at(Location::named(Location::Kind::rack, name, {}, tr("rack {}", name)));
  for (const Location::Kind kind : {Location::Kind::host, Location::Kind::gpu}) {
    const double worst = worst_in(rack, test);
    for (OpenFault* fault : slow) {
      if (fault->where.kind != kind || worst_in(*fault, test) < worst) continue;
      rack.where.add_hosts(fault->where.hosts);
      rack.take_over(*fault);
    }
  }
}

}  // namespace

void merge_within_racks(FaultList& faults, const Racks& racks, const HostIndex& hosts) {
  std::map<std::string, std::size_t> sizes;
  for (const auto& [host, rack] : racks) ++sizes[rack];
  std::map<Test, std::map<std::string, std::vector<OpenFault*>>> slow;
  for (OpenFault& fault : faults.all) {
    const Location& where = fault.where;
    if (racks.empty() || !where.is_in_a_host() || where.kind == Location::Kind::port) continue;
    const auto rack = racks.find(where.hosts[0]);
    for (const Test& test : slow_tests_of(fault))
      slow[test][rack == racks.end() ? "" : rack->second].push_back(&fault);
  }
  const auto count_hosts = [](const std::vector<OpenFault*>& some) {
    const auto is_a_host = [](const OpenFault* fault) { return fault->where.kind == Location::Kind::host; };
    return static_cast<std::size_t>(std::ranges::count_if(some, is_a_host));
  };
  for (const auto& [test, by_rack] : slow) {
    std::size_t in_all = 0;
    for (const auto& [rack, some] : by_rack) in_all += count_hosts(some);
    for (const auto& [rack, some] : by_rack) {
      const std::size_t here = count_hosts(some);
      if (!rack.empty() &&
          is_no_coincidence(here, sizes[rack], in_all - here, hosts.count() - sizes[rack], sizes.size()))
        merge_into_rack(faults, rack, test, some);
    }
  }
}

void describe_rack_fault(Fault& fault) {
  const Evidence& worst = fault.evidence.at(0);
  const bool uses_the_network = worst.group().hosts.size() > 1;
  fault.brief = tr("{} falls short on {} of its hosts. The worst gives {}", worst.result->subject(),
                   fault.where.hosts.size(), worst.quoted(worst.verdict().value));
  fault.summary = tr("{} all fall short in the same test, which is rare in the other racks. At worst, {}",
                     short_host_list(fault.where.hosts), describe_outcome(worst, ""));
  fault.party = uses_the_network ? Party::network_vendor : Party::site;
  fault.confidence = Confidence::medium;
  fault.next_step = uses_the_network ? tr("Check the switches and the cables that these hosts share")
                                     : tr("Check the rack's cooling and power, and then the hosts");
}

}  // namespace shakedown
