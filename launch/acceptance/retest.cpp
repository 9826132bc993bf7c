#include "analysis/import/accept_notes.h"
#include "analysis/import/inputs.h"
#include "analysis/retest/retests.h"
#include "launch/acceptance/acceptance.h"
#include "lib/core/host_list.h"
#include "lib/core/process/process.h"

namespace shakedown {
namespace {

/// Two partners tell a host from a link. A larger case that it spoilt can be superseded only by one as large.
std::size_t hosts_needed(const Report& report, const Request& request, bool has_partners) {
  // A plan that asks for more nodes than there are cannot pass.
  const bool sizes_are_fixed = contains_any(request.nccl_flags, {"--nodes", "--config"});
  std::size_t most = has_partners ? 2 : std::max<std::size_t>(3, request.retest.size() + 1);
  for (const GroupRef& ref : report.group_refs()) {
    const auto is_retested = [&](const std::string& host) { return has(request.retest, host); };
    if (sizes_are_fixed || (!ref.good() && std::ranges::any_of(ref.group().hosts, is_retested)))
      most = std::max(most, ref.group().hosts.size());
  }
  return most;
}

/// A fault between hosts closes only when its own pairs run again. Two hosts by themselves are such a pair,
/// and otherwise the same hosts as before give the same rounds.
void add_hosts_of_shared_faults(const Report& report, const Request& request, Pass& pass) {
  Strings& hosts = pass.launcher.hosts;
  bool pairs_only = true;
  for (const Fault& fault : report.faults) {
    const Location& where = fault.where;
    const auto is_involved = [&](const std::string& host) { return has(fault.hosts, host); };
    if (where.is_in_a_host() || where.kind >= Location::Kind::test ||
        std::ranges::none_of(request.retest, is_involved))
      continue;
    pass.repeats_the_search = true;
    for (const Evidence& evidence : fault.evidence) {
      for (const std::string& host : evidence.group().hosts) add_once(hosts, host);
      pairs_only = pairs_only && where.kind == Location::Kind::link;
    }
  }
  if (!pass.repeats_the_search || (pairs_only && hosts.size() == 2)) return;
  for (const HostVerdict& host : report.hosts)
    if (host.status != Verdict::fail) add_once(hosts, host.name);
}

/// Where no area has a charge against it, the trouble is with the whole host, and it owes them all.
bool owes(const HostVerdict& host, const Area& owed) {
  const auto is_bad = [](const auto& area) { return area.second > Status::evidence; };
  const auto found = host.areas.find(owed);
  return found == host.areas.end() || is_bad(*found) || std::ranges::none_of(host.areas, is_bad);
}

}  // namespace

Pass plan_retest(const Request& request) {
  Inputs inputs = read_inputs({"results"}, {});
  apply_retests(inputs, {.complete = true});
  const Report report = assess(inputs, {.complete = true});
  Pass pass{.launcher = request.launcher,
            .node_hosts = Strings{},
            .rdma = false,
            .collectives = false,
            .soak = false,
            .storage = false};
  Strings& hosts = pass.launcher.hosts = request.retest;
  for (const std::string& name : request.retest) {
    const auto host = std::ranges::find(report.hosts, name, &HostVerdict::name);
    if (host == report.hosts.end())
      throw Error("'{}' is no host of {}. Name it as the report does", name, request.folder);
    if (owes(*host, Area::nodes)) pass.node_hosts->push_back(name);
    pass.rdma = pass.rdma || owes(*host, Area::rdma);
    pass.collectives = pass.collectives || owes(*host, Area::collectives);
    pass.soak = pass.soak || (request.soak_s > 0 && owes(*host, {Area::own_checks, "soak_check"}));
    pass.storage =
        pass.storage || (!request.directory.empty() && owes(*host, {Area::own_checks, "storage_check"}));
  }
  add_hosts_of_shared_faults(report, request, pass);
  const bool needs_partners = pass.rdma || pass.collectives || pass.soak || pass.storage;
  const std::size_t needed = needs_partners ? hosts_needed(report, request, pass.repeats_the_search) : 0;
  for (const Verdict outcome : {Verdict::pass, Verdict::incomplete}) {
    for (const HostVerdict& host : report.hosts)
      if (host.status == outcome && hosts.size() < needed) add_once(hosts, host.name);
  }
  const Strings partners(hosts.begin() + std::ssize(request.retest), hosts.end());
  print_line("Retesting " + host_list(request.retest) +
             (partners.empty() ? "" : " with " + host_list(partners)));

  std::ranges::sort(hosts, natural_less);

  int number = 1;
  while (fs::exists(fmt::format("results/retest-{}", number))) ++number;
  pass.suffix = fmt::format(".retest-{}", number);
  pass.results /= pass.suffix.substr(1);
  fs::create_directory(pass.results);
  write_file(pass.results / "retest.txt", fmt::format("{}{}\n", retest_note, number));
  return pass;
}

}  // namespace shakedown
