#include "analysis/diagnose/blame/culprits.h"

#include <cmath>

namespace shakedown {
void Culprits::Record::add_pair(const End& partner, const GroupRef& ref) {
  bool& fell_short = pairs[partner];
  if (ref.good()) return;
  if (!std::exchange(fell_short, true)) ++poor_pairs;
  worst = std::fmin(worst, ref.verdict().value);
  // To stay behind its peers in a retest is to miss no limit.
  const bool only_behind = ref.group().peer_mark > 0 && ref.verdict().status != Status::fail;
  only_marginal = only_marginal && (ref.verdict().marginal || only_behind);
}

Culprits::Culprits(const Judgement& judgement, const Findings& found) : hosts_(judgement.host_index) {
  // Only the cases in which something fell short need a record.
  std::set<Test> troubled;
  for (const Result& result : judgement.results) {
    if (result.status > Status::evidence) troubled.insert(result.measurement->test);
  }
  for (const GroupRef& ref : judgement.group_refs()) {
    if (ref.measurement().diagnostic || !troubled.contains(ref.measurement().test)) continue;
    if (ref.good() || found.fabric.paths_of(ref).empty()) add(ref);
  }
  take_suspects(found);
  for (auto& [key, measured] : cases_) blame_those_never_good(measured);
  for (const auto& [key, measured] : cases_) blame_centres(measured);
  for (const auto& [end, sure] : blamed_) slowing_.insert(end.host);
}

/// Doing well over NVLink clears no one of a fault in the network, nor the other way round.
CaseKey Culprits::key_of(const GroupRef& ref, const Shape& shape) {
  const Measurement& measurement = ref.measurement();
  return {measurement.test, shape, ref.result->gated ? "" : "other " + measurement.variant,
          ref.verdict().one_domain ? "nvlink" : "", measurement.label};
}

/// A cable that errs would explain its host's slow collectives, and its rail's.
void Culprits::add_link_health(const GroupRef& ref) {
  const Group& group = ref.group();
  if (!ref.measurement().test.is(Role::link_health) || ref.verdict().status != Status::fail ||
      group.hosts.empty())
    return;
  for (const std::string& port : group.endpoints)
    blamed_[{hosts_.id_of(group.hosts[0]), lower(port_named(port))}] = true;
}

void Culprits::add(const GroupRef& ref) {
  const Measurement& measurement = ref.measurement();
  const bool rdma = measurement.test.is(Scope::rdma);
  if (ref.group().hosts.empty() || (!ref.good() && !ref.fell_short()) ||
      (!rdma && measurement.shape.nodes == 0)) {
    return add_link_health(ref);
  }
  const std::vector<End> ends = ends_of(ref, hosts_);
  if (measurement.shape.nodes == 1 || measurement.variant == "loopback") {
    if (ref.verdict().status != Status::fail || ref.verdict().action != Action::repair) return;
    if (!rdma && ends.size() > 1) return;
    if (rdma) blamed_[ends[0]] = true;
    slowing_.insert(ends[0].host);
    return;
  }
  Case& measured = cases_[key_of(ref, measurement.shape)];
  measured.subject = rdma ? measurement.test.name() : ref.result->subject();
  for (const End& end : ends) {
    Record& record = measured.records[end];
    if (ends.size() != 2) {
      record.good_in_a_crowd = record.good_in_a_crowd || (ref.good() && ends.size() > 2);
      continue;
    }
    // A failure whose record names its culprit says nothing of the other end.
    if (ref.group().culprits.empty()) record.add_pair(ends[0] == end ? ends[1] : ends[0], ref);
  }
}

void Culprits::take_suspects(const Findings& found) {
  for (const Finding& finding : found.all()) {
    const bool of_a_port =
        finding.kind == FindingKind::suspect_rail && finding.where.kind == Location::Kind::port;
    // One poor link with no other measurement of this end is not enough to clear the other.
    if (finding.kind != FindingKind::suspect_host && !(of_a_port && finding.confidence == Confidence::high))
      continue;
    bool& sure = blamed_[{hosts_.id_of(finding.where.hosts[0]), finding.where.id}];
    sure = sure || finding.confidence != Confidence::low;
  }
}

void Culprits::blame(const Case& measured, const End& end, const std::vector<End>& partners, bool sure) {
  const auto [entry, added] = blamed_.emplace(end, sure);
  entry->second = entry->second || sure;
  if (!added) return;
  Found& found = found_.emplace_back(Found{end, measured.subject, {}, sure});
  for (const End& partner : partners) found.partners.push_back(partner.host);
}

void Culprits::blame_those_never_good(Case& measured) {
  std::set<End> proven;
  for (const auto& [end, record] : measured.records)
    if (record.proven()) proven.insert(end);
  for (auto& [end, record] : measured.records) {
    std::vector<End> partners;
    for (const auto& [partner, fell_short] : record.pairs) {
      if (fell_short && proven.contains(partner)) partners.push_back(partner);
    }
    record.doubted = !proven.contains(end) && !partners.empty();
    if (record.doubted && partners.size() >= 2) blame(measured, end, partners, !record.only_marginal);
  }
}

/// One that did well with some is still the simplest cause, if it fell short with at least as many, and with
/// partners that have no other trouble. Where trouble joins many to many, it lies between them.
void Culprits::blame_centres(const Case& measured) {
  std::map<End, std::vector<End>> unexplained;
  for (const auto& [end, record] : measured.records) {
    for (const auto& [partner, fell_short] : record.pairs) {
      if (fell_short && !is_blamed(end) && !is_blamed(partner)) unexplained[end].push_back(partner);
    }
  }
  for (const auto& [end, partners] : unexplained) {
    const bool star = std::ranges::all_of(partners, [&](const End& partner) {
      return unexplained.at(partner).size() == 1 && measured.records.at(partner).proven();
    });
    if (star && partners.size() >= std::max<std::size_t>(2, measured.records.at(end).good_pairs()))
      blame(measured, end, partners, false);
  }
}

std::vector<HostId> Culprits::of(const GroupRef& ref) const {
  if (!ref.group().culprits.empty()) return hosts_.ids_of(ref.group().culprits);
  std::vector<HostId> hosts;
  if (!ref.fell_short() || ref.verdict().unreachable) return hosts;
  const bool rdma = ref.measurement().test.is(Scope::rdma);
  // A suspect that passes with others is not needed to explain what one that never passes does.
  std::vector<HostId> never_good;
  for (const End& end : ends_of(ref, hosts_)) {
    if (!(rdma ? is_blamed(end) : slowing_.contains(end.host))) continue;
    hosts.push_back(end.host);
    if (!did_well(ref, end) && !did_well_in_pairs(ref, end)) never_good.push_back(end.host);
  }
  return never_good.empty() ? hosts : never_good;
}

bool Culprits::is_sure(const End& end) const {
  const auto found = blamed_.find(end);
  return found != blamed_.end() && found->second;
}

bool Culprits::has_a_broken_port(HostId host) const {
  for (auto at = blamed_.upper_bound({host}); at != blamed_.end() && at->first.host == host; ++at)
    if (at->second) return true;
  return false;
}

const Culprits::Record* Culprits::record_of(const GroupRef& ref, const Shape& shape, const End& end) const {
  const auto measured = cases_.find(key_of(ref, shape));
  if (measured == cases_.end()) return nullptr;
  const auto record = measured->second.records.find(end);
  return record == measured->second.records.end() ? nullptr : &record->second;
}

bool Culprits::did_well(const GroupRef& ref, const End& end) const {
  const Record* record = record_of(ref, ref.measurement().shape, end);
  return record != nullptr && record->proven();
}

bool Culprits::did_well_without_them(const GroupRef& ref, const End& end) const {
  Shape shape = ref.measurement().shape;
  const auto fewest =
      std::max(3, shape.nodes - static_cast<int>(slowing_.size() + hosts_.count() - hosts_.kept_count()));
  for (; shape.nodes >= fewest; --shape.nodes) {
    const Record* record = record_of(ref, shape, end);
    if (record != nullptr && record->proven()) return true;
  }
  return did_well(ref, end);
}

bool Culprits::partner_is_doubted(const GroupRef& ref, const End& end) const {
  const auto doubted = [&](const End& one) {
    const Record* record = record_of(ref, ref.measurement().shape, one);
    return record != nullptr && record->doubted;
  };
  const std::vector<End> ends = ends_of(ref, hosts_);
  return ends.size() == 2 && !doubted(end) && doubted(ends[ends[0] == end ? 1 : 0]);
}

bool Culprits::did_well_in_pairs(const GroupRef& ref, const End& end) const {
  const Record* own = record_of(ref, {2, ref.measurement().shape.gpus_per_node}, end);
  return own != nullptr && own->proven();
}

bool Culprits::pairs_speak_for(const GroupRef& ref, const End& end,
                               const std::vector<HostId>& culprits) const {
  const Shape pair{2, ref.measurement().shape.gpus_per_node};
  if (!did_well_in_pairs(ref, end) || ref.group().health != Health::sound) return false;
  constexpr double least_share = 0.25;
  return std::ranges::any_of(culprits, [&](HostId culprit) {
    const Record* record = record_of(ref, pair, {culprit});
    return record != nullptr && ref.verdict().value >= least_share * record->worst;
  });
}

}  // namespace shakedown
