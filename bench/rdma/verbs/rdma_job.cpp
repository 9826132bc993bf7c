

#include "bench/rdma/rdma.h"
#include "bench/rdma/verbs/connection.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/device/verbs/data_direct.h"

namespace shakedown {

namespace {

/// What a worker keeps from one job to the next: why each dead link is, by the names of its two ends.
using DeadLinks = std::map<Strings, std::string>;

/// Where a step's failure lies. That of a link could be at either end or between them.
enum class Culprit { own_end, link, link_under_load };

/// How a step went at one end.
struct EndReport {
  std::size_t flow = 0;
  std::size_t side = 0;
  std::string name;
  Json value;
  std::string problem;
  bool unable = false;
  bool other_transport = false;
};
SHAKEDOWN_DEFINE_JSON(EndReport, flow, side, name, value, problem, unable, other_transport)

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
  bool data_direct = false;
};

/// Both members take the same steps, and after each they tell each other how it went. So they agree on which
/// flows are still alive, and neither waits for an end that has given up.
class RdmaJob {
 public:
  RdmaJob(const Job& job, JobContext& context, DeadLinks& dead)
      : job_(job),
        context_(context),
        dead_(dead),
        recorder_(job, context),
        transfer_{test_.is(Role::rdma_read)   ? Verb::read
                  : test_.is(Role::rdma_send) ? Verb::send
                                              : Verb::write,
                  test_.is_latency(), 0, job.parameters.get<RdmaCase>()},
        said_(transfer_.settings.flows.size()),
        names_(said_.size()),
        ended_(said_.size()) {
    for (std::size_t flow = 0; flow < said_.size(); ++flow) {
      for (const int side : {0, 1}) {
        if (job.members > 1 && side != job.position) continue;
        const int rail = transfer_.settings.flows[flow].rail(side);
        const std::string& port = own_.ports[rail];
        ends_.push_back({flow, side, own_.host + (port.empty() ? "" : " " + port), port, own_.gpus[rail]});
      }
    }
  }

  Json run() {
    introduce();
    step(stored_text("opening the ports"), Culprit::own_end, [&](End& end) {
      if (end.port.empty()) throw Error("it has no port where the other hosts have this rail");
      end.adapter.emplace(end.port, transfer_.settings.gid_index, own_.nccl);
      if (transfer_.settings.gpu_memory) prefer_data_direct(end);
      return Json();
    });
    for (const std::uint64_t bytes : transfer_.settings.sizes) {
      transfer_.bytes = bytes;
      connect();
      if (!test_.is(Role::reach)) measure();
      record();
    }
    return recorder_.details();
  }

 private:
  void prefer_data_direct(End& end) const {
    const bool refused =
        own_.nccl.contains("NCCL_IB_DATA_DIRECT") && own_.nccl.at("NCCL_IB_DATA_DIRECT") == "0";
    const std::optional<Path> place = refused ? std::nullopt : data_direct_place(end.adapter->context());
    end.data_direct = place.has_value();
    if (place) end.gpu = gpu_nearest_to(*place, own_.addresses);
  }

  void introduce() {
    step(stored_text("meeting the other host"), Culprit::own_end, [](End& end) { return Json(end.name); });
    for (std::size_t flow = 0; flow < said_.size(); ++flow) {
      names_[flow] = {said_[flow][0], said_[flow][1]};
      if (const auto known = dead_.find(names_[flow]); known != dead_.end()) {
        end_flow(flow, known->second, false);
      }
    }
  }

  void connect() {
    step(stored_text("creating queue pairs"), Culprit::own_end, [&](End& end) {
      end.connection.reset();
      std::function<std::unique_ptr<LinkMemory>(std::uint64_t)> on_gpu;
      if (transfer_.settings.gpu_memory) {
        on_gpu = std::bind_front(GpuMemoryMaker{SHAKEDOWN_IF_CUDA(make_gpu_link_memory)}, end.gpu);
      }
      Payload payload(transfer_.bytes, transfer_.settings.queue_pairs, transfer_.settings.depth, on_gpu);
      payload.prepare(seed_of(end.flow, end.side), seed_of(end.flow, 1 - end.side));
      if (transfer_.polls_memory()) {
        const std::array<std::byte, 1> no_mark{};
        payload.memory().write(payload.offset(Payload::Area::destination, 0, 0) + transfer_.bytes - 1,
                               no_mark);
      }
      Transfer own = transfer_;
      own.data_direct = end.data_direct;
      end.connection = std::make_unique<Connection>(end.adapter.value(), std::move(own), std::move(payload));
      return Json(end.connection->address());
    });
    step(stored_text("connecting"), Culprit::link, [&](End& end) {
      end.connection->connect(said_[end.flow][end.side == 0 ? 1 : 0].get<EndAddress>());
      return Json();
    });
    step(stored_text("reaching the peer"), Culprit::link, [&](End& end) {
      check_reach(*end.connection);
      return Json();
    });
  }

  void measure() {
    const std::string size = format_size(transfer_.bytes);
    step(stored_text("timing {} of {}", job_.test, size), Culprit::link_under_load, [&](End& end) {
      end.figures = transfer_.latency
                        ? run_latency(*end.connection, initiates(end.side))
                        : run_bandwidth(*end.connection, initiates(end.side), initiates(1 - end.side));
      return Json();
    });
    step(stored_text("checking the data"), Culprit::own_end, [&](End& end) {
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
      if (test_.is(Role::reach)) {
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

  /// Runs `work` for every living end at once, each on a thread near its adapter, and shares the results.
  void step(const std::string& name, Culprit culprit, const std::function<Json(End&)>& work) {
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
      for (const Json& report : theirs)
        if (!report.is_null()) take(report.get<EndReport>(), name, culprit);
    }
  }

  static EndReport attempt(End& end, const std::function<Json(End&)>& work) {
    EndReport report{end.flow, static_cast<std::size_t>(end.side), end.name};
    try {
      pin_to_cpus(cpus_near_port(end.port));
      report.value = work(end);
    } catch (const std::exception& error) {
      report.problem = error.what();
      report.unable = dynamic_cast<const UnsupportedSetup*>(&error) != nullptr;
      report.other_transport = dynamic_cast<const NoReliableConnections*>(&error) != nullptr;
    }
    return report;
  }

  void take(const EndReport& report, const std::string& step, Culprit culprit) {
    const Strings& names = names_[report.flow];
    if (report.other_transport) recorder_.data()["ends_without_rc"].push_back(report.flow);
    if (report.problem.empty()) {
      said_[report.flow].at(report.side) = report.value;
    } else if (culprit == Culprit::own_end) {
      end_flow(report.flow, stored_text("{}: {}", report.name, report.problem), report.unable);
    } else {
      const std::string message = stored_text("the link between {} and {} failed while {}: {}", names[0],
                                              names[1], step, report.problem);
      // A link that fails only under load is tried again, since what else fails on it is evidence.
      if (culprit == Culprit::link) dead_.try_emplace(names, message);
      end_flow(report.flow, message, false);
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
  DeadLinks& dead_;
  Test test_{job_.test};
  OwnPorts own_ = job_.own.get<OwnPorts>();
  Recorder recorder_;
  Transfer transfer_;
  std::vector<End> ends_;
  /// By flow and side: what the last step returned.
  std::vector<std::array<Json, 2>> said_;
  std::vector<Strings> names_;
  std::vector<bool> ended_;
};

}  // namespace

JobHandler rdma_handler() {
  return [dead = DeadLinks()](const Job& job, JobContext& context) mutable {
    return RdmaJob(job, context, dead).run();
  };
}

}  // namespace shakedown
