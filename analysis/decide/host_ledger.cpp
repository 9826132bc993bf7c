#include "analysis/decide/host_ledger.h"

namespace shakedown {
namespace {

constexpr std::size_t max_reasons = 12;

}  // namespace

Strings hosts_named_by(const Run& run) {
  std::set<std::string> hosts(run.hosts.begin(), run.hosts.end());
  const auto add_errors = [&](const std::vector<ErrorSighting>& errors) {
    for (const ErrorSighting& seen : errors) hosts.insert(seen.host);
  };
  add_errors(run.errors);

  for (const Measurement& measurement : run.measurements) {
    for (const Group& group : measurement.groups) {
      if (!run.cluster) hosts.insert(group.hosts.begin(), group.hosts.end());
      add_errors(group.errors);
    }
  }
  hosts.erase("");
  if (run.cluster)
    for (const Host& host : run.cluster->hosts) hosts.insert(host.name);
  return {hosts.begin(), hosts.end()};
}

HostLedger::HostLedger(const Inputs& inputs, const Strings& without) {
  for (const Run& run : inputs.runs) {
    for (const std::string& host : hosts_named_by(run)) {
      if (ids_.emplace(host, 0).second) names_.push_back(host);
    }
  }
  std::ranges::sort(names_, natural_less);
  for (HostId host = 0; host < names_.size(); ++host) ids_[names_[host]] = host;
  accounts_.resize(names_.size() + 1);
  for (const std::string& host : without) {
    if (!ids_.contains(host)) throw Error("--without names '{}', which is in no input", host);
    left_out_.insert(id_of(host));
  }
  if (!without.empty() && kept_count() == 0) throw Error("--without leaves no host to judge");
}

std::vector<HostId> HostLedger::ids_of(const Strings& hosts) const {
  if (hosts.empty()) return {nameless()};
  std::vector<HostId> ids;
  for (const std::string& host : hosts) ids.push_back(id_of(host));
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

void HostLedger::hold_cluster() {
  if (cluster_ == Verdict::pass) cluster_ = Verdict::incomplete;
}

void HostLedger::charge(HostId host, const Charge& charge) {
  if (is_left_out(host)) return;
  const bool failed = charge.status == Verdict::fail;
  failed ? fail_cluster() : hold_cluster();
  Account& account = accounts_.at(host);
  Action& strongest = failed ? account.to_mend : account.to_complete;
  strongest = std::max({strongest, charge.action, Action::retest});
  account.charges.emplace(!failed, charge.reason);
  if (account.charges.size() > max_reasons) account.charges.erase(std::prev(account.charges.end()));
  if (charge.area) credit(host, *charge.area, failed ? Status::fail : Status::skip);
}

void HostLedger::charge(const Strings& hosts, const Charge& charge) {
  for (const HostId host : ids_of(hosts)) this->charge(host, charge);
}

void HostLedger::credit(HostId host, const Area& area, Status status) {
  Status& known = accounts_.at(host).areas.try_emplace(area, status).first->second;
  known = worse_of(known, status);
}

std::vector<HostVerdict> HostLedger::verdicts() const {
  const Account& anyone = accounts_.back();
  std::vector<HostVerdict> verdicts;
  for (HostId host = 0; host < count(); ++host) {
    if (is_left_out(host)) continue;
    const Account& account = accounts_[host];
    HostVerdict& verdict = verdicts.emplace_back(HostVerdict{.name = names_[host], .areas = account.areas});
    for (const auto& [minor, reason] : account.charges) verdict.reasons.push_back(reason);
    if (!anyone.charges.empty()) {
      verdict.reasons.push_back(
          tr("this names no host, and may be about any: {}", anyone.charges.begin()->second));
    }
    if (has_failed(host)) {
      verdict.status = Verdict::fail;
      verdict.action = account.to_mend;
    } else if (!verdict.reasons.empty()) {
      verdict.status = Verdict::incomplete;
      verdict.action = std::max(account.to_complete, Action::retest);
    }
  }
  return verdicts;
}

}  // namespace shakedown
