#include "bench/node/node_program.h"

#include "bench/collectives/matrix_program.h"
#include "bench/node/readouts.h"
#include "bench/rdma/rdma_plan.h"
#include "bench/rdma/rdma_program.h"
#include "lib/core/error.h"
#include "lib/model/metric.h"

namespace shakedown {

namespace {

void run_own_case(const ItemJob& item, const GpuLoad& run_load) {
  const std::string& test = item.job.test;
  if (test == "transfers") {
    // GPUs share PCIe switches and the host's memory, so they take turns.
    for (int turn = 0; turn < item.job.members; ++turn) {
      item.context.share({});
      if (turn == item.job.position && !item.job.gpu_uuid.empty()) run_load(item);
    }
  }
  if (item.job.gpu_uuid.empty()) return item.recorder.skip(test, "its host has no GPU for this rank");
  if (test == "dcgm") return run_dcgm(item);
  if (item.sensors == nullptr && has(Strings{"info", "pcie", "health", "nvlink"}, test)) {
    return item.recorder.skip(test, item.no_sensors);
  }
  item.context.begin_step("checking " + test);
  if (test == "info") return read_info(item);
  if (test == "health") return read_health(item);
  if (test == "nvlink") return read_nvlinks(item);
  if (test != "transfers") run_load(item);
}

/// A worker's sensors stay open from its first job on, so that they see every Xid in between.
class NodeWorker {
 public:
  explicit NodeWorker(NodePlatform platform) : platform_(std::move(platform)) {}

  Json operator()(const Job& job, JobContext& context) {
    if (is_rdma_test(job.test)) return platform_.rdma(job, context);
    try {
      if (!sensors_ && !job.gpu_uuid.empty()) sensors_ = platform_.open_sensors(job.gpu_uuid);
    } catch (const Error& error) {
      no_sensors_ = error.what();
    }
    try {
      const std::vector<std::unique_ptr<Sensors>> others = watch_other_gpus(job);
      Json details = run(job, context);
      for (std::size_t gpu = 0; gpu < others.size(); ++gpu) {
        const auto xids = others[gpu] ? others[gpu]->take_xids() : std::nullopt;
        if (xids && !xids->empty()) details["notes"]["data"]["xids_of_others"].push_back({gpu, *xids});
      }
      if (const auto xids = take_xids()) details["notes"]["data"]["xids"] = *xids;
      return details;
    } catch (const Error& error) {
      const std::vector<int> xids = take_xids().value_or(std::vector<int>{});
      if (xids.empty()) throw;
      throw Error("{} (the driver reported Xid {})", error.what(), xids[0]);
    }
  }

 private:
  std::optional<std::vector<int>> take_xids() { return sensors_ ? sensors_->take_xids() : std::nullopt; }

  /// In these cases one rank loads every GPU of its host, and the others have no worker to watch their own.
  [[nodiscard]] std::vector<std::unique_ptr<Sensors>> watch_other_gpus(const Job& job) const {
    std::vector<std::unique_ptr<Sensors>> others;
    if (!sensors_ || (job.test != "dcgm" && job.test != "peers")) return others;
    for (const Json& uuid : job.own.at("peers")) {
      others.push_back(uuid == job.gpu_uuid ? nullptr : platform_.open_sensors(uuid));
    }
    return others;
  }

  Json run(const Job& job, JobContext& context) {
    if (job.series.empty()) return platform_.collectives(job, context);
    if (job.test == "parallel") return platform_.training(job, context);
    Recorder recorder(job, context);
    run_own_case({job, context, recorder, job.parameters.get<NodeCase>(), sensors_.get(), no_sensors_},
                 platform_.run_load);
    return recorder.details();
  }

  NodePlatform platform_;
  std::shared_ptr<Sensors> sensors_;
  std::string no_sensors_;
};

std::vector<double> values_over(const std::vector<const Trial*>& trials, const Case& planned,
                                const std::string& series) {
  std::vector<double> all;
  for (const Trial* trial : trials) {
    for (const double value : trial->values(planned, series)) all.push_back(value);
  }
  return all;
}

}  // namespace

std::string NodeProgram::description() const {
  return "Checks every node by itself, all at once: " + join(node_items()) +
         ".\nStart one rank per GPU, or start it bare for this machine. --config quick takes about two "
         "minutes.\n";
}

Json NodeProgram::own_parameters(const Manifest& manifest, const Case& planned, int rank) const {
  if (is_rdma_test(planned.test)) return own_ports(manifest, planned, rank);
  const Gpu* gpu = manifest.cluster.gpu_of(rank);
  if (gpu == nullptr) return {};
  Json own{{"model", gpu->name},
           {"memory_bytes", gpu->memory_bytes},
           {"pci_bus_id", gpu->pci_bus_id},
           {"sharers", manifest.cluster.ranks_per_gpu}};
  for (const Gpu& peer : manifest.cluster.host_of(rank).gpus) own["peers"].push_back(peer.uuid);
  return own;
}

std::string NodeProgram::summarize(const Case& planned, const std::vector<const Trial*>& trials) const {
  if (is_rdma_test(planned.test)) return RdmaProgram::summarize_rdma(planned, trials);
  if (!planned.readings) return MatrixProgram::summarize_collective(planned, trials);
  Strings amiss;
  std::string headline;
  for (const std::string& series : planned.series) {
    const std::vector<double> values = values_over(trials, planned, series);
    if (values.empty() || kind_of(series).family != Family::node) continue;
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    if (kind_of(series).sense == Sense::none && *most > 0) amiss.push_back(series);
    if (has(Strings{"hbm_copy", "host_to_device", "peer_bandwidth", "gemm_bf16", "stress_tflops",
                    "training_tflops"},
            series)) {
      headline = fmt::format("{:>8} {} {}", format_figure(*least), unit_of_test(series), series);
    }
  }
  return amiss.empty() ? headline : "AMISS: " + join(amiss);
}

JobHandler NodeProgram::job_handler() const { return NodeWorker(platform_); }

}  // namespace shakedown
