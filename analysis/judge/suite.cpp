#include "analysis/judge/judge.h"

namespace shakedown {

namespace {

/// "hbm_read on GPU 3 is 2100.00 GB/s: 19.2% below 2600.00 GB/s".
Message describe_shortfall(const Result& result, const Group& group, const GroupVerdict& verdict) {
  const Measurement& measurement = *result.measurement;
  Message what;
  if (measurement.test.name() != measurement.item || !measurement.label.empty()) what = result.subject();
  if (!group.endpoints.empty() && measurement.device.empty()) {
    const Message place = Message::stored(group.endpoints[0]);
    what = what.empty() ? place : tr("{} on {}", what, place);
  }
  if (group.health == Health::sound && std::isfinite(verdict.value) &&
      measurement.test->sense != BetterDirection::none) {
    what = tr("{} is {}", what, format_quantity(verdict.value, result.unit()));
  }
  return what.empty() ? verdict.reason : tr("{}: {}", what, verdict.reason);
}

/// A pass needs a profile: without one only the counts of faults were judged.
void add_to_item(ItemVerdict& item, const Result& result, std::size_t index, bool judged) {
  const Measurement& measurement = *result.measurement;
  const GroupVerdict& verdict = result.groups[index];
  if (verdict.status == Status::skip && result.dispensable) return;
  if (measurement.diagnostic && verdict.status <= Status::evidence) return;
  const Status status = verdict.status > Status::evidence ? verdict.status
                        : judged && result.gated          ? Status::pass
                                                          : Status::evidence;
  item.status = item.tested ? std::max(item.status, status) : status;
  item.tested = true;
  if (status <= Status::evidence) return;

  const Group& group = measurement.groups[index];
  const Message text = describe_shortfall(result, group, verdict);
  const auto same_case = [&](const Shortfall& known) {
    return known.result == &result && known.status == status;
  };
  if (const auto known = std::ranges::find_if(item.shortfalls, same_case); known == item.shortfalls.end()) {
    item.shortfalls.push_back({&result, status, verdict.value, text, group.endpoints});
  } else {
    for (const std::string& endpoint : group.endpoints) add_once(known->endpoints, endpoint);
    if (measurement.test.less_is_better() ? verdict.value > known->value : verdict.value < known->value) {
      known->value = verdict.value;
      known->text = text;
    }
  }
}

class SuiteBuilder {
 public:
  explicit SuiteBuilder(Judgement& judgement) : judgement_(judgement) {}

  void add(const Result& result) {
    const Measurement& measurement = *result.measurement;
    const auto item = static_cast<std::size_t>(std::ranges::find(judgement_.items, measurement.item) -
                                               judgement_.items.begin());
    for (std::size_t index = 0; index < measurement.groups.size(); ++index) {
      // A case that was skipped as a whole names no host.
      const Strings& own = measurement.groups[index].hosts;
      const Strings all = own.empty() ? hosts_named_by(*result.run) : Strings{};
      for (const std::string& host : own.empty() ? all : own) {
        add_to_item(node(host).items.at(item), result, index, judgement_.profile.has_value());
      }
    }
  }

  NodeVerdict& node(const std::string& host) {
    const auto [entry, added] = places_.try_emplace(host, judgement_.nodes.size());
    if (added) judgement_.nodes.push_back({host, std::vector<ItemVerdict>(judgement_.items.size())});
    return judgement_.nodes[entry->second];
  }

 private:
  Judgement& judgement_;
  std::unordered_map<std::string, std::size_t> places_;
};

/// Those that the profile requires, and then those that ran.
void list_items(Judgement& judgement) {
  for (const std::string& item : judgement.profile ? judgement.profile->required_items : Strings{})
    add_once(judgement.items, item);
  for (const Run& run : judgement.inputs->runs) {
    if (run.tool != Tool::node_check) continue;
    for (const Measurement& measurement : run.measurements)
      if (has(node_items(), measurement.item)) add_once(judgement.items, measurement.item);
    for (const Test& test : run.metrics) add_once(judgement.items, test->item);
  }
}

}  // namespace

void judge_suites(Judgement& judgement) {
  SuiteBuilder suites(judgement);
  list_items(judgement);
  for (const Run& run : judgement.inputs->runs) {
    if (run.tool != Tool::node_check || !run.cluster) continue;
    for (const Host& host : run.cluster->hosts) suites.node(host.name);
  }
  for (Result& result : judgement.results) {
    const std::string& item = result.measurement->item;
    result.dispensable = result.left_to_nccl();
    if (item.empty() || !result.run->cluster) continue;
    result.dispensable = result.dispensable || result.measurement->diagnostic ||
                         (result.measurement->test->optional && result.limit == nullptr);
    if (result.run->tool != Tool::node_check) continue;
    suites.add(result);
    // The item still shows as skipped, but the verdict does not wait for it.
    if (judgement.profile && !judgement.profile->required_items.empty() &&
        !has(judgement.profile->required_items, item)) {
      result.dispensable = true;
    }
  }
}

}  // namespace shakedown
