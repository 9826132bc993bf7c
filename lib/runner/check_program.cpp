#include "lib/runner/check.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(OwnGpu, model, memory_bytes, pci_bus_id, sharers, peers, alone)

namespace {

const Program* lender_of(const Check& check) { return std::get_if<Program>(&check.measure); }

Strings own_metric_names(const Check& check) {
  Strings names;
  for (const Metric& metric : check.metrics()) names.push_back(metric.name);
  return names;
}

class CheckRunner {
 public:
  explicit CheckRunner(CheckSuite checks) : suite(std::move(checks)) {}

  Options options() {
    const Strings items = items_of(suite.checks);
    const auto choose = [&](Strings& chosen) {
      return [&chosen, items](const std::string& text) { chosen = some_of("item", text, items); };
    };
    Options all = Options{{"--only", "A,B", "Any of " + join(items) + " (all)", choose(only_)},
                          {"--skip", "A,B", "Items to leave out", choose(skip_)}} +
                  suite.options;
    for (const Check& check : suite.checks) all = all + check.options;
    return all;
  }

  [[nodiscard]] Tests declared() const {
    Tests tests;
    for (const Check& check : suite.checks) {
      std::vector<Metric> metrics = check.metrics();
      const std::string item(check.name);
      if (&named(item) != &check) throw Error("the name '{}' is built in, or is declared twice", item);
      if (metrics.empty() && has(node_items(), item)) continue;
      // A metric under the item's own name carries a crash or a skip of the item as a whole.
      metrics.insert(metrics.begin(),
                     {item, "", BetterDirection::none, metrics.empty() ? Advice{} : metrics[0].advice});
      for (Metric& metric : metrics) {
        if (find_test(metric.name, tests) != nullptr) {
          throw Error("the name '{}' is built in, or is declared twice", metric.name);
        }
        metric.item = item;
        tests.emplace_back(metric);
      }
    }
    return tests;
  }

  [[nodiscard]] Plan plan(const Cluster& cluster) const {
    CheckPlanner planner(cluster, suite.devices.find_gpus != nullptr ? Backend::cuda : Backend::host,
                         suite.parameters());
    const auto is_chosen = [&](const Check& check) {
      const std::string item(check.name);
      return (only_.empty() || has(only_, item)) && !has(skip_, item);
    };
    // The plan may still be empty: accept gives the same --only and --skip to each part of node_check.
    if (std::ranges::none_of(suite.checks, is_chosen)) throw Error("--only and --skip leave no item");
    std::vector<const Check*> repeated;
    for (const Check& check : suite.checks) {
      if (!is_chosen(check) || !suite.includes(check, cluster)) continue;
      planner.item = check.name;
      planner.metrics = own_metric_names(check);
      const std::string obstacle = check.obstacle(cluster);
      obstacle.empty() ? check.plan(planner) : planner.skip(obstacle);
      if (obstacle.empty() && check.repeats_at_end) repeated.push_back(&check);
    }
    std::vector<Case>& cases = planner.plan.cases;
    planner.afterwards = true;
    for (const Check* check : repeated) {
      planner.item = check->name;
      planner.metrics = own_metric_names(*check);
      std::size_t index = cases.size();
      check->plan(planner);
      for (; index < cases.size(); ++index) cases[index].label = "afterwards";
    }
    suite.adjust(planner.plan, cluster);
    return planner.plan;
  }

  [[nodiscard]] Json own_parameters(const Manifest& manifest, const Case& planned, int rank) const {
    const Program* lender = lender_of(named(planned.item));
    if (lender != nullptr && lender->own_parameters) return lender->own_parameters(manifest, planned, rank);
    const Gpu* gpu = manifest.cluster.gpu_of(rank);
    const Host& host = manifest.cluster.host_of(rank);
    const bool alone = planned.tiling == static_cast<std::size_t>(RankChoice::first_rank);
    Json own;
    if (gpu != nullptr) {
      Strings peers;
      for (const Gpu& peer : host.gpus) peers.push_back(peer.uuid);
      own =
          OwnGpu{gpu->name, gpu->memory_bytes, gpu->pci_bus_id, manifest.cluster.ranks_per_gpu, peers, alone};
    }
    if (alone) own["host"] = host;
    return own;
  }

  [[nodiscard]] Headline summarize(const Case& planned, const Trials& trials) const {
    const Check& check = named(planned.item);
    if (lender_of(check) != nullptr && check.headlines.empty())
      return lender_of(check)->summarize(planned, trials);
    const Tests own = declared();
    const Strings headlines = check.headlines.empty() ? own_metric_names(check) : check.headlines;
    Strings amiss;
    Headline headline;
    for (const std::string& series : planned.series) {
      std::vector<double> values;
      for (const Trial* trial : trials)
        std::ranges::copy(trial->values(planned, series), std::back_inserter(values));
      const Test* test = find_test(series, own);
      if (values.empty() || test == nullptr || !test->is(Scope::node)) continue;
      const double worst = test->less_is_better() ? std::ranges::max(values) : std::ranges::min(values);
      if ((*test)->sense == BetterDirection::none) {
        if (worst > 0) amiss.push_back(series);
        continue;
      }
      if ((*test)->sense != BetterDirection::coverage) headline.figures.push_back({*test, worst});
      if (has(headlines, series))
        headline.text = fmt::format("{:>8} {} {}", format_figure(worst), (*test)->unit, series);
    }
    return amiss.empty() ? headline : Headline{join(amiss), {}, true};
  }

  /// A worker's sensors stay open from its first job on, so that they see every Xid in between.
  Json run(const Job& job, JobContext& context) {
    const Check& check = named(job.item);
    if (!check.watches_xids) return measure(check, job, context);
    try {
      if (!sensors_ && !job.gpu_uuid.empty()) sensors_ = suite.devices.open_sensors(job.gpu_uuid);
    } catch (const Error& error) {
      no_sensors_ = error.what();
    }
    try {
      const std::vector<std::unique_ptr<Sensors>> others = watch_other_gpus(job);
      Json details = measure(check, job, context);
      for (std::size_t gpu = 0; gpu < others.size(); ++gpu) {
        const auto xids = others[gpu] ? others[gpu]->take_xids() : std::nullopt;
        if (xids && !xids->empty()) details["notes"]["data"]["xids_of_others"].push_back({gpu, *xids});
      }
      if (const auto xids = take_xids()) details["notes"]["data"]["xids"] = *xids;
      return details;
    } catch (const Error& error) {
      const std::vector<int> xids = take_xids().value_or(std::vector<int>{});
      if (xids.empty()) throw;
      throw Error("{} (the driver reported Xid {})", message_of(error), xids[0]);
    }
  }

  CheckSuite suite;

 private:
  [[nodiscard]] const Check& named(const std::string& item) const {
    return *std::ranges::find(suite.checks, item, [](const Check& check) { return check.name.value; });
  }

  std::optional<std::vector<int>> take_xids() { return sensors_ ? sensors_->take_xids() : std::nullopt; }

  /// Where one rank loads every GPU of its host, the others have no worker to watch their own.
  [[nodiscard]] std::vector<std::unique_ptr<Sensors>> watch_other_gpus(const Job& job) const {
    std::vector<std::unique_ptr<Sensors>> others;
    const auto gpu = job.own.get<OwnGpu>();
    if (!sensors_ || !gpu.alone) return others;
    for (const std::string& uuid : gpu.peers) {
      others.push_back(uuid == job.gpu_uuid ? nullptr : suite.devices.open_sensors(uuid));
    }
    return others;
  }

  Json measure(const Check& check, const Job& job, JobContext& context) const {
    if (const Program* lender = lender_of(check)) return lender->job_handler(job, context);
    Recorder recorder(job, context);
    context.begin_step(stored_text("checking {}", job.test));
    std::get<Check::Measure>(check.measure)(
        {job, context, recorder, suite.devices, job.own.get<OwnGpu>(), sensors_.get(), no_sensors_});
    return recorder.details();
  }

  Strings only_;
  Strings skip_;
  std::unique_ptr<Sensors> sensors_;
  std::string no_sensors_;
};

}  // namespace

Program check_program(CheckSuite suite) {
  const bool gpus = suite.devices.find_gpus != nullptr;
  const auto runner = std::make_shared<CheckRunner>(std::move(suite));
  return {.name = runner->suite.name,
          .introduction = runner->suite.introduction,
          .options = runner->options(),
          .metrics = std::bind_front(&CheckRunner::declared, runner),
          // A host that has lost a GPU must fail by itself, and not stop the check of the others.
          .gpu_use = [gpus] { return gpus ? GpuUse::if_present : GpuUse::none; },
          .spreads_when_bare = [gpus] { return gpus; },
          .records_skips = true,
          .plan = std::bind_front(&CheckRunner::plan, runner),
          .own_parameters = std::bind_front(&CheckRunner::own_parameters, runner),
          .describe = [](const Case& planned) { return planned.item; },
          .summarize = std::bind_front(&CheckRunner::summarize, runner),
          .find_gpus = runner->suite.devices.find_gpus,
          .root = runner->suite.devices.root,
          .job_handler = std::bind_front(&CheckRunner::run, runner)};
}

}  // namespace shakedown
