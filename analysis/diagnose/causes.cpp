#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/remedy.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

/// For each host, the findings that concern it, by their place in the report.
using Concerns = std::map<std::string, std::vector<std::size_t>>;

/// The first cause that is added also gives the next step.
class Explanation {
 public:
  Explanation(const Report& report, const Concerns& concerns, Result& result)
      : report_(report), concerns_(concerns), result_(result), group_(*result.group) {}

  void explain() {
    for (const ErrorSighting& seen : group_.errors) {
      if (seen.error->blames != KnownError::Blames::peer)
        add(seen.error->meaning, "Check: " + seen.error->check);
    }
    if (group_.trouble == Trouble::lost) {
      return add("the host went down, or lost the network that MPI uses",
                 "Check that host, then run the same command with --resume");
    }
    if (const Family family = kind_of(result_.measurement->test).family;
        family == Family::node || family == Family::training) {
      explain_on_a_node();
    } else if (group_.health == Health::failed) {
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

  void explain_on_a_node() {
    using Advice = std::pair<const char*, const char*>;
    static const std::map<std::string, Advice> by_item{
        {"info",
         {"a missing or different GPU, a badly seated card, or a changed setting",
          "Compare nvidia-smi -q with the order, and with a good node"}},
        {"health",
         {"a fault that the driver has recorded, or a setting",
          "Read nvidia-smi -q and the kernel log, and send nvidia-bug-report.sh's output to the vendor"}},
        {"memory",
         {"throttled or faulty memory, a degraded PCIe link, or a far NUMA node",
          "Check the memory clock, the PCIe link and the IOMMU mode"}},
        {"nvlink",
         {"an inactive NVLink, the fabric manager, or a throttled GPU",
          "Check nvidia-smi nvlink --status and the throttle reasons"}},
        {"dcgm",
         {"what DCGM's message names",
          "Read dcgmi's whole output; node_check keeps it in the evidence folder"}},
        {"compute",
         {"a clock held down by power or heat, or a limit above what the card sustains",
          "Compare the clock and the power with a good node's"}},
        {"stress",
         {"cooling, power delivery, or a limit that healthy cards miss too",
          "Read the time series, and check the airflow and the power supplies"}},
        {"training",
         {"a slow GPU or NVLink, or other work on the host",
          "Run train_scaling parallel, which names a slow GPU"}},
        {"",
         {"too little memory for this configuration, or a fault in the program",
          "Read the message, and try fewer processes or a smaller batch"}},
        {"rdma",
         {"the port, its cable, its switch port, or the fabric's routing",
          "Check both ends with ibstat, then the cable and the switch's log"}}};
    if (group_.trouble == Trouble::wrong_data) add_corruption();
    if (const auto advice = by_item.find(result_.measurement->item); advice != by_item.end()) {
      add(advice->second.first, advice->second.second);
    }
  }

  void add_corruption() {
    add("data was corrupted in a GPU's memory or on a link",
        "Take the hosts out of service, and check their kernel logs for Xid and ECC errors");
  }

  void explain_breakage() {
    if (group_.trouble == Trouble::wrong_data) add_corruption();
    if (is_rdma_test(result_.measurement->test)) {
      add("the port, its cable, its switch port, or the fabric's routing",
          "Check both ends with ibstat, then the cable and the switch's log");
      return;
    }
    if (group_.trouble == Trouble::too_slow) add_transport();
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
    add_nvls();
    if (unreachable(result_)) {
      add("the target is above what this hardware can carry",
          "Agree a target that fits the hardware, or add rails");
    }
    if (marginal(result_)) {
      add("the difference between one run and the next",
          "Repeat the case, and agree a tolerance for the limit");
    }
    if (is_collective(result_.measurement->test)) add_overrides();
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

  void add_nvls() {
    const Conditions& conditions = result_.conditions;
    if (like_nvls_off(result_)) {
      add("NVLS is off or a ring is forced, since healthy GPUs give this figure then",
          "Repeat the case with NCCL_DEBUG=INFO, and check NCCL_NVLS_ENABLE, NCCL_ALGO and the fabric "
          "manager");
    } else if (!conditions.nvls_off.empty() && conditions.ring.empty() && result_.links.nvlink_reduces &&
               result_.measurement->shape.gpus_per_node > 2) {
      add(fmt::format("NVLS is off ({})", conditions.nvls_off),
          "Repeat the case with NVLS on, and check the fabric manager");
    }
    if (conditions.adapters > 0 &&
        conditions.adapters < std::min(result_.rails_required, result_.measurement->shape.gpus_per_node) &&
        between_nodes()) {
      add(fmt::format("NCCL had only {} of {} adapters", conditions.adapters, result_.rails_required),
          "Check NCCL_IB_HCA and ibstat, or pass --rails if that is the design");
    }
  }

  /// A setting is cheaper to rule out than hardware, so it comes first.
  void add_overrides() {
    const Environment settings = settings_of(*result_.run, *result_.measurement, group_);
    for (const char* name : {"NCCL_TOPO_FILE", "NCCL_GRAPH_FILE", "NCCL_IB_HCA", "NCCL_ALGO", "NCCL_PROTO",
                             "NCCL_P2P_LEVEL", "NCCL_P2P_DISABLE", "NCCL_NET_GDR_LEVEL", "NCCL_NVLS_ENABLE",
                             "NCCL_MAX_NCHANNELS", "NCCL_MAX_CTAS", "NCCL_CROSS_NIC"}) {
      if (!settings.contains(name)) continue;
      add(fmt::format("{}={} overrides NCCL's own choice", name, settings.at(name)),
          fmt::format("Repeat the case without {}", name));
    }
  }

  void add_suspects() {
    std::set<std::size_t> places;
    for (const std::string& host : group_.hosts) {
      if (const auto found = concerns_.find(host); found != concerns_.end())
        places.insert(found->second.begin(), found->second.end());
    }
    for (const std::size_t place : places) {
      const Finding& finding = report_.findings[place];
      const auto touched =
          std::count_if(finding.sides.begin(), finding.sides.end(), [&](const Strings& side) {
            return std::find_first_of(side.begin(), side.end(), group_.hosts.begin(), group_.hosts.end()) !=
                   side.end();
          });
      const bool other_rail =
          is_rdma_test(result_.measurement->test) && !group_.endpoints.empty() &&
          !contains(finding.subject + " ", group_.hosts.front() + " " + group_.endpoints.front() + " ") &&
          !contains(finding.subject + " ", group_.hosts.back() + " " + group_.endpoints.back() + " ");
      if (!between_nodes() || other_rail || touched < (finding.sides.size() > 1 ? 2 : 1)) continue;
      add(fmt::format("{} {}", finding.kind, finding.subject),
          finding.kind == "suspect_host" ? "Repeat the run without that host, and have it checked"
                                         : "Have that path checked: cables, ports and switches");
    }
  }

  [[nodiscard]] bool other_variant_was_sound() const {
    const Measurement& mine = *result_.measurement;
    const std::vector<Measurement>& all = result_.run->measurements;
    return result_.run->cluster && std::any_of(all.begin(), all.end(), [&](const Measurement& other) {
             return other.test == mine.test && other.shape == mine.shape && other.variant != mine.variant &&
                    std::all_of(other.groups.begin(), other.groups.end(),
                                [](const Group& group) { return group.health == Health::sound; });
           });
  }

  const Report& report_;
  const Concerns& concerns_;
  Result& result_;
  const Group& group_;
};

}  // namespace

void explain_failures(Report& report) {
  // The gravest come first. A host that met thousands of others may be in a finding with each.
  constexpr std::size_t max_concerns = 32;
  Concerns concerns;
  for (std::size_t place = 0; place < report.findings.size(); ++place) {
    for (const Strings& side : report.findings[place].sides) {
      for (const std::string& host : side) {
        if (std::vector<std::size_t>& places = concerns[host]; places.size() < max_concerns)
          places.push_back(place);
      }
    }
  }
  for (Result& result : report.results) {
    if (result.status == Status::fail || result.doubtful_miss)
      Explanation(report, concerns, result).explain();
  }
}

}  // namespace shakedown
