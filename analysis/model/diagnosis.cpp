#include "analysis/model/diagnosis.h"

namespace shakedown {

Message name_of(Party party) {
  return std::array{tr("operator"), tr("network vendor"), tr("hardware vendor")}.at(
      static_cast<std::size_t>(party));
}

Action Fault::action_for(const std::string& host) const {
  if (where.is_in_a_host()) return where.has_host(host) ? action : Action::retest;
  const bool is_of_each =
      where.kind >= Location::Kind::test || (!where.is_a_part() && action == Action::configure);
  return is_of_each ? action : Action::retest;
}

const Fault* Diagnosis::fault_of(const Group& group) const {
  const auto found = fault_places.find(&group);
  return found == fault_places.end() ? nullptr : &faults[found->second];
}

const Causes& Diagnosis::causes_of(const Result& result) const {
  static const Causes none;
  const auto found = causes.find(&result);
  return found == causes.end() ? none : found->second;
}

}  // namespace shakedown
