#include "analysis/judge/counterparts.h"

namespace shakedown {
namespace {

/// What a counterpart might share with a result, the most telling first.
std::array<std::string, 5> likenesses(const Result& result) {
  Strings hosts = result.group->hosts;
  if (!result.measurement->test.is(Scope::rdma)) std::ranges::sort(hosts);
  const std::string type = "\n" + result.measurement->data_type;
  const std::string place = "\n" + join(hosts, "\n");
  const std::string launch = result.run->cluster ? result.run->source : "";
  return {"0" + launch + type + place, launch.empty() ? "1" + place : "2" + launch, "3" + place, "4" + type,
          ""};
}

}  // namespace

bool comparable(const Result& result) {
  return result.group->health == Health::sound && result.value > 0 && !result.measurement->diagnostic;
}

Counterparts::Counterparts(const std::vector<Result>& results, bool match_device)
    : match_device_(match_device) {
  std::vector<const Result*> by_value;
  for (const Result& result : results)
    if (comparable(result)) by_value.push_back(&result);
  std::ranges::stable_sort(by_value, [](const Result* a, const Result* b) { return a->value < b->value; });
  for (const Result* result : by_value) {
    Strings variants = result->measurement->also_covers;
    add_once(variants, variant_of(*result));
    for (const std::string& variant : variants) {
      Alike& alike = families_[family_of(*result, variant)][result->measurement->shape];
      for (const std::string& likeness : likenesses(*result)) alike[likeness].push_back(result);
    }
  }
}

std::string Counterparts::variant_of(const Result& result) {
  return result.measurement->variant.empty() ? "pxn_on" : result.measurement->variant;
}

Counterparts::Family Counterparts::family_of(const Result& result, const std::string& variant) const {
  const Measurement& measurement = *result.measurement;
  const CaseKey key = match_device_
                          ? CaseKey{measurement.test, {}, variant, measurement.device, measurement.label}
                          : CaseKey{measurement.test, {}, variant};
  return {key, result.run->backend == "mpi", result.run->rehearsal};
}

const Result* Counterparts::find(const Result& result, const std::string& variant,
                                 const std::function<bool(const Shape&)>& accept) const {
  const auto family = families_.find(family_of(result, variant));
  if (family == families_.end()) return nullptr;
  for (const auto& [shape, alike] : family->second) {
    if (!accept(shape)) continue;
    for (const std::string& likeness : likenesses(result)) {
      if (const auto found = alike.find(likeness); found != alike.end())
        return found->second[(found->second.size() - 1) / 2];
    }
  }
  return nullptr;
}

}  // namespace shakedown
