#include "lib/runner/check.h"

namespace shakedown {

CheckPlanner::CheckPlanner(const Cluster& on, Backend backend, Json parameters)
    : cluster(on), plan{name_of(backend)}, parameters_(std::move(parameters)) {
  const int gpus = gpus_in_use(cluster);
  for (const std::vector<int>& slots : {cluster.slots_for(std::max(gpus, 1)), std::vector{0}}) {
    plan.tilings.push_back({slots, tile_hosts(cluster.host_count(), 1)});
  }
  if (gpus < most_gpus(cluster)) {
    plan.omissions.push_back(stored_text(
        "only {} of the {} GPUs of each host are tested; start one rank per GPU", gpus, most_gpus(cluster)));
  }
}

Case& CheckPlanner::add(RankChoice seats, double estimate_s, Strings series, const std::string& test) {
  // The first two tilings are those of the first two Seats.
  auto tiling = static_cast<std::size_t>(seats);
  if (seats == RankChoice::every_rank) {
    tiling = plan.tilings.size();
    plan.tilings.push_back(
        {cluster.slots_for(cluster.ranks_per_host()), tile_hosts(cluster.host_count(), 1)});
  }
  if (series.empty()) series = metrics;
  // A check has its own variant, and so its own workers: none inherits an earlier one's context or fault.
  return plan.add({.test = test.empty() ? item : test,
                   .nodes = 1,
                   .gpus_per_node = static_cast<int>(plan.tilings[tiling].slots.size()),
                   .variant = item,
                   .tiling = tiling,
                   .series = series,
                   .points = series.size(),
                   .readings = true,
                   .text_bytes = 2 * kib + 250 * series.size(),
                   .item = item,
                   .parameters = parameters_,
                   .estimate_s = estimate_s});
}

void CheckPlanner::borrow(Plan other) {
  for (Case& planned : other.cases) planned.item = item;
  plan.append(std::move(other));
}

void CheckPlanner::skip(const std::string& reason) {
  metrics.clear();
  add(RankChoice::each_gpu, 0).skip_reason = reason;
}

int most_gpus(const Cluster& cluster) {
  std::size_t most = 0;
  for (const Host& host : cluster.hosts) most = std::max(most, host.gpus.size());
  return static_cast<int>(most);
}

int gpus_in_use(const Cluster& cluster) { return std::min(most_gpus(cluster), cluster.ranks_per_host()); }

std::string without_a_gpu(const Cluster& cluster) {
  return gpus_in_use(cluster) > 0 ? "" : stored_text("there is no GPU: {}", cluster.hosts[0].gpu_problem());
}

std::string without_two_gpus(const Cluster& cluster) {
  return gpus_in_use(cluster) == 1 ? stored_text("it needs two GPUs, and there is one")
                                   : without_a_gpu(cluster);
}

bool CheckJob::has_gpu() const {
  if (job.gpu_uuid.empty()) recorder.skip(job.test, stored_text("its host has no GPU for this rank"));
  return !job.gpu_uuid.empty();
}

bool CheckJob::has_sensors() const {
  if (has_gpu() && sensors == nullptr) recorder.skip(job.test, no_sensors);
  return sensors != nullptr;
}

void CheckJob::put_gauge(const std::string& series, double value, const std::string& if_any) const {
  if (std::isnan(value)) return recorder.data()["unsupported"].push_back(series);
  recorder.put(series, value);
  if (value > 0 && !if_any.empty()) recorder.describe(series, if_any);
}

void CheckJob::put_faults(const std::string& series, const std::optional<Strings>& faults) const {
  faults ? recorder.put_count(series, *faults) : put_gauge(series, unknown);
}

void CheckJob::put_parts(const std::string& series, std::optional<PartReadings> parts) const {
  constexpr std::size_t most_parts = 24;
  if (!parts) return put_gauge(series, unknown);
  recorder.data()[series]["clean"] = remove_clean_parts(*parts);
  const bool less_is_better = Test(series).less_is_better();
  // The worst come first, and those with no figure last.
  std::ranges::stable_sort(*parts, {}, [&](const PartReading& one) {
    return std::isnan(one.value) ? std::numeric_limits<double>::infinity()
           : less_is_better      ? -one.value
                                 : one.value;
  });
  parts->resize(std::min(parts->size(), most_parts));
  for (PartReading& one : *parts) one.note.resize(std::min(one.note.size(), Recorder::max_text_bytes));
  put_gauge(series, parts->empty() ? 0 : parts->front().value);
  if (!parts->empty()) recorder.data()[series]["parts"] = *parts;
}

Strings items_of(const std::vector<Check>& checks) {
  Strings items;
  for (const Check& check : checks) items.emplace_back(check.name);
  std::ranges::stable_sort(items, {},
                           [](const std::string& item) { return std::ranges::find(node_items(), item); });
  return items;
}

}  // namespace shakedown
