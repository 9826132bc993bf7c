#include "bench/rdma/verbs/rdma_job.h"

#include <optional>
#include <thread>

#include "bench/rdma/rdma_plan.h"
#include "bench/rdma/verbs/loops.h"
#include "lib/cluster/probe/topology.h"
#include "lib/runner/worker/recorder.h"

namespace shakedown {

namespace {

/// What a worker keeps from one job to the next.
struct LinkHistory {
  GpuMemoryMaker make_gpu_memory;
  /// Why each dead link is, by the names of its two ends.
  std::map<Strings, std::string> dead;
};

/// This worker's end of one flow. In loopback it holds both.
struct End {
  std::size_t flow = 0;
  int side = 0;
  /// "node7 mlx5_0".
  std::string name;
  std::string port;
  std::string gpu;
  std::optional<Adapter> adapter;
  std::unique_ptr<Connection> connection;
  LinkFigures figures;
};

/// Both members take the same steps, and after each they tell each other how it went. So they agree on which
/// flows are still alive, and neither waits for an end that has given up.
class RdmaJob {
 public:
  RdmaJob(const Job& job, JobContext& context, LinkHistory& history)
      : job_(job),
        context_(context),
        history_(history),
        recorder_(job, context),
        transfer_{contains(job.test, "read")   ? Verb::read
                  : contains(job.test, "send") ? Verb::send
                                               : Verb::write,
                  job.test.ends_with("_lat"), 0, job.parameters.get<RdmaCase>()},
        said_(transfer_.settings.flows.size()),
        names_(said_.size()),
        ended_(said_.size()) {
    auto own = job.own.get<OwnPorts>();
    for (std::size_t flow = 0; flow < said_.size(); ++flow) {
      for (const int side : {0, 1}) {
        if (job.members > 1 && side != job.position) continue;
        const int rail = transfer_.settings.flows[flow].rail(side);
        const std::string& port = own.ports[rail];
        ends_.push_back({flow, side, own.host + (port.empty() ? "" : " " + port), port, own.gpus[rail]});
      }
    }
  }

  Json run() {
    introduce();
    step("opening the ports", [&](End& end) {
      if (end.port.empty()) throw Error("it has no port where the other hosts have this rail");
      end.adapter.emplace(end.port, transfer_.settings.gid_index);
      return Json();
    });
    for (const std::uint64_t bytes : transfer_.settings.sizes) {
      transfer_.bytes = bytes;
      connect();
      if (job_.test != "ib_reach") measure();
      record();
    }
    return recorder_.details();
  }

 private:
  void introduce() {
    step("meeting the other host", [](End& end) { return Json(end.name); });
    for (std::size_t flow = 0; flow < said_.size(); ++flow) {
      names_[flow] = {said_[flow][0], said_[flow][1]};
      if (const auto known = history_.dead.find(names_[flow]); known != history_.dead.end()) {
        end_flow(flow, known->second, false);
      }
    }
  }

  void connect() {
    step("creating queue pairs", [&](End& end) {
      end.connection.reset();
      std::function<std::unique_ptr<LinkMemory>(std::uint64_t)> on_gpu;
      if (transfer_.settings.gpu_memory) {
        on_gpu = [&](std::uint64_t bytes) { return history_.make_gpu_memory(end.gpu, bytes); };
      }
      Payload payload(transfer_.bytes, transfer_.settings.queue_pairs, transfer_.settings.depth, on_gpu);
      payload.prepare(seed_of(end.flow, end.side), seed_of(end.flow, 1 - end.side));
      if (transfer_.polls_memory()) {
        const std::array<std::byte, 1> no_mark{};
        payload.memory().write(payload.offset(Payload::Area::destination, 0, 0) + transfer_.bytes - 1,
                               no_mark);
      }
      end.connection = std::make_unique<Connection>(end.adapter.value(), transfer_, std::move(payload));
      return Json(end.connection->address());
    });
    step(
        "connecting",
        [&](End& end) {
          end.connection->connect(said_[end.flow][end.side == 0 ? 1 : 0].get<EndAddress>());
          return Json();
        },
        true);
    step(
        "reaching the peer",
        [&](End& end) {
          check_reach(*end.connection);
          return Json();
        },
        true);
  }

  void measure() {
    step(
        fmt::format("timing {} of {}", job_.test, format_size(transfer_.bytes)),
        [&](End& end) {
          end.figures = transfer_.latency
                            ? run_latency(*end.connection, initiates(end.side))
                            : run_bandwidth(*end.connection, initiates(end.side), initiates(1 - end.side));
          return Json();
        },
        true);
    step("checking the data", [&](End& end) {
      const bool has_data =
          transfer_.verb == Verb::read ? initiates(end.side) : transfer_.latency || initiates(1 - end.side);
      return Json(has_data ? end.connection->payload().count_wrong(seed_of(end.flow, 1 - end.side),
                                                                   transfer_.polls_memory() ? 1 : 0)
                           : 0);
    });
  }

  void record() {
    for (const End& end : ends_) {
      if (ended_[end.flow] || !initiates(end.side)) continue;
      recorder_.data()[std::to_string(end.flow)] = end.connection->settings();
      const LinkFigures& figures = end.figures;
      Sample sample{.bytes = transfer_.bytes, .iterations = figures.messages};
      sample.device = static_cast<std::int32_t>(end.flow);
      if (job_.test == "ib_reach") {
        recorder_.put("mean", 0, sample);
        continue;
      }
      sample.it_per_s = static_cast<double>(figures.messages) / figures.seconds;
      sample.time_us = 1e6 / sample.it_per_s;
      sample.spread = figures.spread;
      if (transfer_.latency) {
        recorder_.put("median", figures.median_us, sample);
        recorder_.put("p99", figures.p99_us, sample);
        recorder_.put("max", figures.max_us, sample);
      }
      if (end.side == transfer_.settings.initiator) {
        sample.wrong = said_[end.flow][0].get<std::uint64_t>() + said_[end.flow][1].get<std::uint64_t>();
      }
      recorder_.put("mean", figures.mean, sample);
    }
  }

  [[nodiscard]] bool initiates(int side) const {
    return side == transfer_.settings.initiator || transfer_.settings.both_ways();
  }
  [[nodiscard]] std::uint64_t seed_of(std::size_t flow, int side) const {
    return job_.seed + (transfer_.bytes << 12U) + 2 * flow + static_cast<std::uint64_t>(side);
  }

  /// Runs `work` for every living end at once, each on a thread near its adapter, and shares what they
  /// return. A failure `of_link` could lie at either end or between them.
  void step(const std::string& name, const std::function<Json(End&)>& work, bool of_link = false) {
    context_.begin_step(name);
    std::vector<Json> reports(ends_.size());
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < ends_.size(); ++index) {
      if (!ended_[ends_[index].flow]) {
        threads.emplace_back([&, index] { reports[index] = attempt(ends_[index], work); });
      }
    }
    threads.clear();
    for (const auto& [position, theirs] : context_.share(reports)) {
      for (const Json& report : theirs) {
        if (!report.is_null()) take(report, of_link ? name : "");
      }
    }
  }

  static Json attempt(End& end, const std::function<Json(End&)>& work) {
    Json report{{"flow", end.flow}, {"side", end.side}, {"name", end.name}};
    try {
      pin_to_cpus(cpus_near_port(end.port));
      report["value"] = work(end);
    } catch (const std::exception& error) {
      report["problem"] = error.what();
      report["unable"] = dynamic_cast<const Unable*>(&error) != nullptr;
    }
    return report;
  }

  void take(const Json& report, const std::string& link_step) {
    const std::size_t flow = report.at("flow");
    if (!report.contains("problem")) {
      said_[flow].at(report.at("side")) = report.at("value");
    } else if (const std::string problem = report.at("problem"); link_step.empty()) {
      end_flow(flow, fmt::format("{}: {}", report.at("name").get<std::string>(), problem),
               report.at("unable"));
    } else {
      const std::string message = fmt::format("the link between {} and {} failed while {}: {}",
                                              names_[flow][0], names_[flow][1], link_step, problem);
      // A link that fails only under load is tried again, since what else fails on it is evidence.
      if (!link_step.starts_with("timing")) history_.dead.try_emplace(names_[flow], message);
      end_flow(flow, message, false);
    }
  }

  void end_flow(std::size_t flow, const std::string& why, bool unable) {
    ended_[flow] = true;
    if (unable || transfer_.settings.side) {
      recorder_.skip(std::to_string(flow), why);
    } else {
      recorder_.fault(std::to_string(flow), why);
    }
  }

  const Job& job_;
  JobContext& context_;
  LinkHistory& history_;
  Recorder recorder_;
  Transfer transfer_;
  std::vector<End> ends_;
  /// By flow and side: what the last step returned.
  std::vector<std::array<Json, 2>> said_;
  std::vector<Strings> names_;
  std::vector<bool> ended_;
};

}  // namespace

JobHandler rdma_handler(GpuMemoryMaker make_gpu_memory) {
  return [history = LinkHistory{std::move(make_gpu_memory)}](const Job& job, JobContext& context) mutable {
    return RdmaJob(job, context, history).run();
  };
}

}  // namespace shakedown
