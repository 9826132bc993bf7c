#include "analysis/decide/host_ledger.h"

namespace shakedown {
namespace {

constexpr std::size_t max_reasons = 12;

}  // namespace

void HostLedger::charge(HostId host, const Charge& charge) {
  if (is_left_out(host)) return;
  const bool failed = charge.status == Verdict::fail;
  worsen_cluster(charge.status);
  Account& account = accounts_.at(host);
  account.failed = account.failed || failed;
  Action& strongest = charge.of_a_fault ? account.to_mend : account.to_complete;
  strongest = std::max(strongest, charge.action);
  account.charges.emplace(!failed, charge.reason);
  if (account.charges.size() > max_reasons) account.charges.erase(std::prev(account.charges.end()));
  if (charge.area) credit(host, *charge.area, failed ? Status::fail : Status::skip);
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
    HostVerdict& verdict = verdicts.emplace_back(HostVerdict{.name = name_of(host), .areas = account.areas});
    for (const auto& [minor, reason] : account.charges) verdict.reasons.push_back(reason);
    if (!anyone.charges.empty()) {
      verdict.reasons.push_back(
          tr("this names no host, and may be about any: {}", anyone.charges.begin()->second));
    }
    if (account.failed) {
      verdict.status = Verdict::fail;
      verdict.action = account.to_mend;
    } else if (!verdict.reasons.empty()) {
      verdict.status = Verdict::incomplete;
      verdict.action = std::max(account.to_complete, account.to_mend);
    }
  }
  return verdicts;
}

}  // namespace shakedown
