#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/case_judge.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

/// For each host, the findings that concern it, by their place in the report.
using Concerns = std::map<std::string, std::vector<std::size_t>>;

/// The first cause that is added also gives the next step.
class Explanation {
 public:
  Explanation(const Diagnosis& diagnosis, const Concerns& concerns, const Result& result, Causes& causes)
      : diagnosis_(diagnosis), concerns_(concerns), result_(result), group_(*result.group), causes_(causes) {}

  void explain() {
    for (const ErrorSighting& seen : group_.errors) {
      if (seen.error->blames != KnownError::Blames::peer)
        add(seen.error->meaning, tr("Check: {}", seen.error->check));
    }
    if (group_.trouble == FailureKind::lost) {
      return add(tr("the host went down, or lost the network that MPI uses"),
                 tr("Check that host, then run the same command with --resume"));
    }
    if (const Test& test = result_.measurement->test; test.is(Scope::node) || test.is(Scope::training)) {
      // Wrong arithmetic leaves nothing in the kernel's log.
      if (test->item != "corruption") add_corruption();
      add_advice();
    } else if (group_.health == Health::failed) {
      explain_breakage();
    } else {
      explain_shortfall();
    }
  }

 private:
  void add(const Message& cause, const Message& next_step) {
    constexpr std::size_t max_causes = 5;
    if (causes_.likely.empty()) causes_.next_step = next_step;
    if (causes_.likely.size() < max_causes) add_once(causes_.likely, cause);
  }

  [[nodiscard]] bool between_nodes() const { return result_.measurement->shape.nodes != 1; }

  void add_advice() {
    const Advice& advice = result_.measurement->test->advice;
    if (!advice.cause.empty()) add(Message::stored(advice.cause), Message::stored(advice.next_step));
  }

  void add_corruption() {
    if (group_.trouble != FailureKind::wrong_data) return;
    add(tr("data was corrupted in a GPU's memory or on a link"),
        tr("Take the hosts out of service, and check their kernel logs for Xid and ECC errors"));
  }

  void explain_breakage() {
    add_corruption();
    if (result_.measurement->test.is(Scope::rdma)) return add_advice();
    if (group_.trouble == FailureKind::too_slow) add_transport();
    add_fault();
    if (!group_.transport->first_warning.empty()) {
      add(tr("NCCL warned: {}", group_.transport->first_warning),
          tr("Read the NCCL log of the rank that is named, in the evidence folder"));
    }
    if (const auto& versus = result_.measurement->variant; !versus.empty() && other_variant_was_sound()) {
      add(tr("the settings of {}, since the case ran in another variant", versus),
          tr("Compare the NCCL logs of the two variants"));
    }
    add_suspects();
    add(tr("a fault in the rank or host that is named, or in a link of its group"),
        tr("Check that host's kernel log, then run nccl_matrix --locate"));
  }

  void explain_shortfall() {
    add_override(result_.conditions.unmodelled);
    add_transport();
    if (unreachable(result_)) {
      add(tr("the target is above what this hardware can carry"),
          tr("Agree a target that fits the hardware, or add rails"));
    }
    add_fault();
    add_nvls();
    if (marginal(result_)) {
      add(tr("the difference between one run and the next"),
          tr("Repeat the case, and agree a tolerance for the limit"));
    }
    add_override(result_.conditions.ring);
    add_suspects();
    if (find_collapse(group_, result_.measurement->test) != nullptr) {
      add(tr("congestion or retransmission, since only large sizes are slow"),
          tr("Read the port counters and the switches' routing and congestion control"));
    }
    if (result_.measurement->test.is(Scope::rdma)) {
      add(tr("the adapter's PCIe link or settings, the distance to its CPU, or the path through the "
             "switches"),
          tr("Check the adapter's PCIe width and speed, and repeat the test on another rail"));
    } else if (result_.conditions.one_domain) {
      add(tr("an inactive NVLink, or a fault in the rack's NVLink switches or cartridges"),
          tr("Run node_check --only nvlink on every host, then nccl_matrix --locate"));
    } else if (between_nodes()) {
      add(tr("a slow host, rail or link, or congestion in the fabric"),
          tr("Run nccl_matrix --locate, then --config deep"));
    } else if (result_.usual_links.over_pcie()) {
      add(tr("a narrow or slow PCIe link, ACS or the IOMMU, or a throttled GPU"),
          tr("Check each GPU's link and the switches' ACS with lspci -vv, and the kernel's iommu setting"));
    } else {
      add(tr("an inactive NVLink, the fabric manager, or a throttled GPU"),
          tr("Check nvidia-smi nvlink --status and the throttle reasons"));
    }
    if (result_.measurement->test.is(Scope::collective)) add_site_settings();
  }

  void add_transport() {
    const Transport& used = *group_.transport;
    if (passed_nvlink_by(result_)) {
      add(tr("NCCL used the network between nodes that NVLink joins"),
          tr("Check IMEX with nvidia-imex-ctl -N, and NCCL_MNNVL_ENABLE, NCCL_CUMEM_ENABLE and NCCL's "
             "version"));
    }
    if (between_nodes() && used.uses_sockets()) {
      add(tr("NCCL used TCP sockets and not RDMA"),
          tr("Check NCCL_IB_DISABLE, NCCL_IB_HCA, the verbs libraries and the ports' state"));
    } else if (between_nodes() && used.lacks_gpudirect() && !result_.conditions.far_gpus) {
      add(tr("NCCL ran without GPUDirect RDMA"),
          tr("Check nvidia_peermem or dma-buf support, NCCL_NET_GDR_LEVEL and PCIe ACS"));
    }
    if (used.shared_memory_links > 0 && !result_.usual_links.over_pcie()) {
      add(tr("GPUs of one host talked through host memory and not NVLink"),
          tr("Check NCCL_P2P_DISABLE, and that each rank can see all GPUs of its host"));
    }
  }

  void add_nvls() {
    const Conditions& conditions = result_.conditions;
    if (like_nvls_off(result_)) {
      add(tr("NVLS is off or a ring is forced, since healthy GPUs give this figure then"),
          tr("Repeat the case with NCCL_DEBUG=INFO, and check NCCL_NVLS_ENABLE, NCCL_ALGO and the fabric "
             "manager"));
    } else if (!conditions.nvls_off.empty() && !conditions.nvls_unsupported && conditions.ring.empty() &&
               result_.links.nvlink_reduces && result_.measurement->shape.gpus_per_node > 2) {
      add(tr("NVLS is off ({})", conditions.nvls_off),
          tr("Repeat the case with NVLS on, and check the fabric manager"));
    }
    if (conditions.adapters > 0 &&
        conditions.adapters < std::min(result_.rails_required, result_.measurement->shape.gpus_per_node) &&
        between_nodes()) {
      add(tr("NCCL had only {} of {} adapters", conditions.adapters, result_.rails_required),
          tr("Check NCCL_IB_HCA and ibstat, or pass --rails if that is the design"));
    }
  }

  void add_override(const std::string& setting) {
    if (setting.empty()) return;
    add(tr("{} overrides NCCL's own choice", setting),
        tr("Repeat the case without {}", setting.substr(0, setting.find('='))));
  }

  /// Healthy sites set these, so they come last.
  void add_site_settings() {
    const Environment settings = settings_of(*result_.run, *result_.measurement, group_);
    for (const std::string name : {"NCCL_TOPO_FILE", "NCCL_IB_HCA", "NCCL_NET_GDR_LEVEL", "NCCL_CROSS_NIC"})
      if (settings.contains(name)) add_override(name + "=" + settings.at(name));
  }

  void add_finding(const Finding& finding) {
    const Message& usual = traits_of(finding.kind).next_step;
    add(tr("{} ({})", traits_of(finding.kind).title, finding.subject),
        usual.empty() ? traits_of(FindingKind::suspect_link).next_step : usual);
  }

  /// A part that the diagnosis has located comes before any guess from this one figure.
  void add_fault() {
    const Fault* fault = diagnosis_.fault_of(group_);
    if (fault == nullptr || !between_nodes() ||
        (!fault->where.is_a_part() && fault->confidence == Confidence::low))
      return;
    const bool first = causes_.likely.empty();
    for (const std::size_t place : fault->findings) {
      const Finding& finding = diagnosis_.findings[place];
      if (finding.where.kind <= Location::Kind::link) add_finding(finding);
    }
    if (fault->where.is_a_part() && causes_.likely.empty())
      add(fault->where.text(), traits_of(FindingKind::suspect_host).next_step);
    causes_.located = first && !causes_.likely.empty();
  }

  /// What else has been found in the group's hosts, or between them.
  void add_suspects() {
    std::set<std::size_t> places;
    for (const std::string& host : group_.hosts) {
      if (const auto found = concerns_.find(host); found != concerns_.end() && between_nodes())
        places.insert(found->second.begin(), found->second.end());
    }
    for (const std::size_t place : places) {
      const Location& where = diagnosis_.findings[place].where;
      const auto is_used = [&](const std::string& port) { return lower(port_named(port)) == where.id; };
      const bool other_rail = result_.measurement->test.is(Scope::rdma) &&
                              !is_used(result_.measurement->device) &&
                              std::ranges::none_of(group_.endpoints, is_used);
      const auto touched =
          std::ranges::count_if(group_.hosts, [&](const std::string& host) { return where.has_host(host); });
      if (where.kind == Location::Kind::link ? touched > 1 : !other_rail)
        add_finding(diagnosis_.findings[place]);
    }
  }

  [[nodiscard]] bool other_variant_was_sound() const {
    const Measurement& mine = *result_.measurement;
    const std::vector<Measurement>& all = result_.run->measurements;
    return result_.run->cluster && std::ranges::any_of(all, [&](const Measurement& other) {
             return other.test == mine.test && other.shape == mine.shape && other.variant != mine.variant &&
                    std::ranges::all_of(other.groups,
                                        [](const Group& group) { return group.health == Health::sound; });
           });
  }

  const Diagnosis& diagnosis_;
  const Concerns& concerns_;
  const Result& result_;
  const Group& group_;
  Causes& causes_;
};

}  // namespace

void explain_failures(const Judgement& judgement, Diagnosis& diagnosis) {
  // The gravest come first. A host that met thousands of others may be in a finding with each.
  constexpr std::size_t max_concerns = 32;
  Concerns concerns;
  for (std::size_t place = 0; place < diagnosis.findings.size(); ++place) {
    const Finding& finding = diagnosis.findings[place];
    if (finding.where.kind > Location::Kind::link ||
        has(std::array{FindingKind::outlier, FindingKind::drift}, finding.kind))
      continue;
    for (const std::string& host : finding.where.hosts) {
      if (std::vector<std::size_t>& places = concerns[host]; places.size() < max_concerns)
        places.push_back(place);
    }
  }
  for (const Result& result : judgement.results) {
    if (result.status == Status::fail || result.doubtful_miss)
      Explanation(diagnosis, concerns, result, diagnosis.causes[&result]).explain();
  }
  for (Fault& fault : diagnosis.faults) {
    if (fault.evidence.empty()) continue;
    const Result& worst = *fault.evidence[0].result;
    const Message& own = diagnosis.causes_of(worst).next_step;
    // Where the remedy is a setting, the result's causes say which.
    if (fault.next_step.empty() ||
        (fault.action == Action::configure && fault.where.is_in_a_host() && !own.empty()))
      fault.next_step = own;
    if (fault.next_step.empty()) fault.next_step = Message::stored(worst.measurement->test->advice.next_step);
    if (fault.next_step.empty() && fault.action == Action::retest)
      fault.next_step = tr("Repeat the case while nothing else runs on the hosts or the fabric");
  }
}

}  // namespace shakedown
