#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

/// The first cause that is added also gives the next step.
class Explanation {
 public:
  Explanation(const Report& report, Result& result)
      : report_(report), result_(result), group_(*result.group) {}

  void explain() {
    if (group_.health == Health::failed) {
      explain_breakage();
    } else {
      explain_shortfall();
    }
  }

 private:
  void add(const std::string& cause, const std::string& next_step) {
    constexpr std::size_t max_causes = 5;
    if (result_.causes.empty()) result_.next_step = next_step;
    if (result_.causes.size() < max_causes) add_once(result_.causes, cause);
  }

  [[nodiscard]] bool between_nodes() const { return result_.measurement->shape.nodes != 1; }

  void explain_breakage() {
    if (contains(group_.reason, "wrong value") || contains(group_.reason, "out-of-bounds")) {
      add("data was corrupted in a GPU's memory or on a link",
          "Take the hosts out of service, and check their kernel logs for Xid and ECC errors");
    }
    if (contains(group_.reason, "still making progress")) add_transport();
    if (!group_.transport.first_warning.empty()) {
      add("NCCL warned: " + group_.transport.first_warning,
          "Read the NCCL log of the rank that is named, in the evidence folder");
    }
    if (const auto& versus = result_.measurement->variant; !versus.empty() && other_variant_was_sound()) {
      add(fmt::format("the settings of {}, since the case ran in another variant", versus),
          "Compare the NCCL logs of the two variants");
    }
    add_suspects();
    add("a fault in the rank or host that is named, or in a link of its group",
        "Check that host's kernel log, then run nccl_matrix --locate");
  }

  void explain_shortfall() {
    add_transport();
    if (unreachable(result_)) {
      add("the target is above what this hardware can carry",
          "Agree a target that fits the hardware, or add rails");
    }
    if (marginal(result_)) {
      add("the difference between one run and the next",
          "Repeat the case, and agree a tolerance for the limit");
    }
    add_overrides();
    add_suspects();
    if (find_collapse(group_, result_.measurement->test) != nullptr) {
      add("congestion or retransmission, since only large sizes are slow",
          "Read the port counters and the switches' routing and congestion control");
    }
    if (is_rdma_test(result_.measurement->test)) {
      add("the adapter's PCIe link or settings, the distance to its CPU, or the path through the switches",
          "Check the adapter's PCIe width and speed, and repeat the test on another rail");
    } else if (between_nodes()) {
      add("a slow host, rail or link, or congestion in the fabric",
          "Run nccl_matrix --locate, then --config deep");
    } else {
      add("an inactive NVLink, the fabric manager, or a throttled GPU",
          "Check nvidia-smi nvlink --status and the throttle reasons");
    }
  }

  void add_transport() {
    const Transport& used = group_.transport;
    if (between_nodes() && used.uses_sockets()) {
      add("NCCL used TCP sockets and not RDMA",
          "Check NCCL_IB_DISABLE, NCCL_IB_HCA, the verbs libraries and the ports' state");
    } else if (between_nodes() && used.lacks_gpudirect()) {
      add("NCCL ran without GPUDirect RDMA",
          "Check nvidia_peermem or dma-buf support, NCCL_NET_GDR_LEVEL and PCIe ACS");
    }
    if (used.shared_memory_links > 0) {
      add("GPUs of one host talked through host memory and not NVLink",
          "Check NCCL_P2P_DISABLE, and that each rank can see all GPUs of its host");
    }
  }

  /// A setting is cheaper to rule out than hardware, so it comes first.
  void add_overrides() {
    Environment settings = result_.run->environment;
    settings.insert(group_.transport.settings.begin(), group_.transport.settings.end());
    for (const char* name : {"NCCL_TOPO_FILE", "NCCL_GRAPH_FILE", "NCCL_IB_HCA", "NCCL_ALGO", "NCCL_PROTO",
                             "NCCL_P2P_LEVEL", "NCCL_P2P_DISABLE", "NCCL_NET_GDR_LEVEL", "NCCL_NVLS_ENABLE",
                             "NCCL_MAX_NCHANNELS", "NCCL_MAX_CTAS", "NCCL_CROSS_NIC"}) {
      if (!settings.contains(name)) continue;
      add(fmt::format("{}={} overrides NCCL's own choice", name, settings.at(name)),
          fmt::format("Repeat the case without {}", name));
    }
  }

  void add_suspects() {
    for (const Finding& finding : report_.findings) {
      const auto touched =
          std::count_if(finding.sides.begin(), finding.sides.end(), [&](const Strings& side) {
            return std::find_first_of(side.begin(), side.end(), group_.hosts.begin(), group_.hosts.end()) !=
                   side.end();
          });
      if (!between_nodes() || touched < (finding.sides.size() > 1 ? 2 : 1)) continue;
      add(fmt::format("{} {}", finding.kind, finding.subject),
          finding.kind == "suspect_host" ? "Repeat the run without that host, and have it checked"
                                         : "Have that path checked: cables, ports and switches");
    }
  }

  [[nodiscard]] bool other_variant_was_sound() const {
    const Measurement& mine = *result_.measurement;
    const std::vector<Measurement>& all = result_.run->measurements;
    return std::any_of(all.begin(), all.end(), [&](const Measurement& other) {
      return other.test == mine.test && other.shape == mine.shape && other.variant != mine.variant &&
             std::all_of(other.groups.begin(), other.groups.end(),
                         [](const Group& group) { return group.health == Health::sound; });
    });
  }

  const Report& report_;
  Result& result_;
  const Group& group_;
};

}  // namespace

void explain_failures(Report& report) {
  for (Result& result : report.results) {
    if (result.status == Status::fail) Explanation(report, result).explain();
  }
}

}  // namespace shakedown
