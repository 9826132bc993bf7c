#include "bench/rdma/rdma.h"
#include "lib/cluster/nccl_settings.h"
#include "lib/plan/leaf_rounds.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(OwnPorts, host, ports, gpus, addresses, nccl)

namespace {

RdmaSweep with_defaults(RdmaSweep sweep, const Cluster& cluster) {
  if (sweep.tests.empty()) sweep.tests = sweep.all_pairs ? Tests{"ib_write_bw"} : rdma_tests();
  if (sweep.all_pairs && cluster.host_count() < 2) throw Error("--all-pairs needs at least two hosts");
  if (!sweep.patterns.empty()) return sweep;
  sweep.patterns = {cluster.host_count() == 1 ? RdmaPattern::loopback : RdmaPattern::one_rail};
  if (cluster.host_count() > 1 && !sweep.all_pairs && !sweep.basic) {
    sweep.patterns.insert(sweep.patterns.end(), {RdmaPattern::all_rails, RdmaPattern::bidirectional});
  }
  return sweep;
}

class RdmaPlanner {
 public:
  RdmaPlanner(const RdmaSweep& sweep, const Cluster& cluster)
      : sweep_(with_defaults(sweep, cluster)), cluster_(cluster) {}

  Plan build() {
    plan_.backend = name_of(Backend::verbs);

    choose_rails();
    follow_nccl();
    // mlx5 has the CPU copy a small message out of its completion, which it cannot do into a GPU.
    if (sweep_.settings.gpu_memory) plan_.variants = {{plan_.backend, {{"MLX5_SCATTER_TO_CQE", "0"}}}};
    const int hosts = cluster_.host_count();
    plan_.tilings = {{{0}, tile_hosts(hosts, 1)}};
    const LeafMap layout{cluster_.leaves};
    if (hosts > 1) {
      plan_.tilings.push_back({{0},
                               sweep_.all_pairs           ? all_pairs(hosts)
                               : shapes_the_pairs(layout) ? pairs_by_leaf(layout, 1)
                                                          : tile_hosts(hosts, 2)});
    }

    std::vector<RdmaPattern> patterns = sweep_.patterns;
    if (std::erase(patterns, RdmaPattern::loopback) > 0) add_loopback();
    if (!patterns.empty()) add_between_hosts(patterns);
    if (has(patterns, RdmaPattern::one_rail)) add_narrowing();
    return plan_;
  }

 private:
  void choose_rails() {
    if (std::ranges::all_of(cluster_.hosts, [](const Host& host) { return host.ports.empty(); })) {
      throw Error(
          "no RDMA device was found in /sys/class/infiniband. Load the adapter's driver (modprobe mlx5_ib "
          "ib_uverbs), or give the container /dev/infiniband; ibv_devinfo should then list it");
    }
    plan_.rails = match_rails(cluster_, sweep_.devices);
    Strings left_out;
    for (std::size_t index = 0; index < plan_.rails.size(); ++index) {
      const Rail& rail = plan_.rails[index];
      const bool active = has_active_port(rail, cluster_);
      if (!rail.side || (active && sweep_.side_ports && !is_excluded(rail) && !has(rail.ports, ""))) {
        (rail.side ? side_rails_ : rails_).push_back(static_cast<int>(index));
      } else {
        left_out.push_back(is_excluded(rail) ? stored_text("{} (left out by NCCL_IB_HCA)", rail.name)
                           : active ? stored_text("{} (unlike the rails in rate, kind or place)", rail.name)
                                    : stored_text("{} (down)", rail.name));
      }
    }
    if (rails_.empty()) {
      throw Error(
          "no RDMA port is active and in use: {}. Check the cables and the subnet manager with ibstat",
          join_some(left_out));
    }
    if (!left_out.empty())
      plan_.notes.push_back(stored_text("on every host, and so not measured: {}", join(left_out)));
  }

  [[nodiscard]] std::vector<const Port*> ports_of(const Rail& rail) const {
    std::vector<const Port*> ports;
    for (std::size_t host = 0; host < rail.ports.size(); ++host)
      if (const Port* port = cluster_.hosts[host].port(rail.ports[host])) ports.push_back(port);
    return ports;
  }

  [[nodiscard]] bool is_excluded(const Rail& rail) const {
    return std::ranges::all_of(ports_of(rail), &Port::excluded);
  }

  /// A fabric is often lossless, or open at all, only for the class and the partition that NCCL is told to
  /// use.
  void follow_nccl() {
    Environment nccl = nccl_settings_of(cluster_.hosts[0]);
    Strings taken;
    const auto setting = [&](std::optional<int> flag, const std::string& name, int most) {
      const std::optional<int> number = flag ? flag : nccl_number(nccl, name, most);
      if (number && !flag) taken.push_back(name + "=" + nccl[name]);
      return number;
    };
    const auto given = [](int flag) { return flag < 0 ? std::nullopt : std::optional(flag); };
    RdmaCase& settings = sweep_.settings;
    settings.service_level = setting(sweep_.service_level, "NCCL_IB_SL", 15).value_or(0);
    settings.traffic_class = setting(sweep_.traffic_class, "NCCL_IB_TC", 255).value_or(0);
    settings.pkey_index =
        setting(given(settings.pkey_index), "NCCL_IB_PKEY", 65535).value_or(RdmaCase::automatic);
    // Each host applies its own, since a GID's place in the table can differ between them.
    setting(given(settings.gid_index), "NCCL_IB_GID_INDEX", 255);
    // One queue pair cannot read at the rate of the line, and takes one path and one member of a bond.
    std::size_t members = 1;
    for (const int rail : rails_) {
      for (const Port* port : ports_of(plan_.rails[static_cast<std::size_t>(rail)]))
        members = std::max(members, port->members.size());
    }
    settings.queue_pairs =
        std::max(setting(sweep_.queue_pairs, "NCCL_IB_QPS_PER_CONNECTION", 256).value_or(1),
                 sweep_.queue_pairs ? 1 : 4 * static_cast<int>(members));
    if (!sweep_.queue_pairs)
      settings.depth = (settings.depth + settings.queue_pairs - 1) / settings.queue_pairs;
    for (const char* name :
         {"NCCL_IB_ADDR_FAMILY", "NCCL_IB_ADDR_RANGE", "NCCL_IB_ROCE_VERSION_NUM", "NCCL_IB_HCA"})
      if (!nccl[name].empty()) taken.push_back(name + ("=" + nccl[name]));
    if (!taken.empty()) plan_.notes.push_back(stored_text("taken from NCCL's settings: {}", join(taken)));
  }

  void add_loopback() {
    for (const Test& test : sweep_.tests) {
      for (const int rail : every_rail()) add_case(test, RdmaPattern::loopback, {{rail, rail}}, 0);
    }
  }

  void add_between_hosts(const std::vector<RdmaPattern>& patterns) {
    if (cluster_.host_count() < 2) {
      Strings names;
      for (const RdmaPattern pattern : patterns) names.push_back(name_of(pattern));
      plan_.omissions.push_back(stored_text("{}: the job has only one host", join(names)));
      if (plan_.cases.empty()) throw Error("the pattern {} needs two hosts, and the job has one", names[0]);
      return;
    }
    for (const int rail : every_rail()) add_case("ib_reach", RdmaPattern::one_rail, {{rail, rail}}, 0);
    for (const RdmaPattern pattern : patterns) {
      for (const Test& test : sweep_.tests) {
        if (pattern != RdmaPattern::one_rail && pattern != RdmaPattern::cross_rail && test.is_latency())
          continue;
        for (const std::vector<Flow>& flows : flow_sets(pattern)) {
          add_case(test, pattern, flows, 0);
          if (pattern != RdmaPattern::bidirectional) add_case(test, pattern, flows, 1);
        }
      }
    }
    const bool only_reach = Test(plan_.cases.back().test).is(Role::reach);
    if (only_reach || (has(patterns, RdmaPattern::cross_rail) && rails_.size() < 2)) {
      plan_.omissions.emplace_back(stored_text(
          "all_rails and cross_rail need two rails; all_rails and bidirectional need a bandwidth test"));
    }
  }

  /// On two or three hosts, a slow rail has too few partners to show which end is at fault. Each end can then
  /// be tried against the other host's next rail, unless the rails are not joined.
  void add_narrowing() {
    const auto test = std::ranges::find(sweep_.tests, BetterDirection::more,
                                        [](const Test& one) { return one->sense.value; });
    const int hosts = cluster_.host_count();
    if (hosts < 2 || hosts > 3 || rails_.size() < 2 || test == sweep_.tests.end() ||
        nccl_settings_of(cluster_.hosts[0])["NCCL_CROSS_NIC"] == "0")
      return;
    for (std::size_t index = 0; index < rails_.size(); ++index) {
      const int next = rails_[(index + 1) % rails_.size()];
      for (const int end : {0, 1}) {
        // The end that is in doubt sends.
        add_case(*test, RdmaPattern::cross_rail,
                 {end == 0 ? Flow{rails_[index], next} : Flow{next, rails_[index]}}, end);
        plan_.cases.back().diagnostic = true;
        plan_.cases.back().tiling = plan_.tilings.size();
        plan_.tilings.push_back({{0}, {}, static_cast<std::size_t>(hosts - 1)});
      }
    }
  }

  [[nodiscard]] std::vector<int> every_rail() const {
    std::vector<int> all = rails_;
    all.insert(all.end(), side_rails_.begin(), side_rails_.end());
    return all;
  }

  /// One set for each case.
  [[nodiscard]] std::vector<std::vector<Flow>> flow_sets(const RdmaPattern pattern) const {
    std::vector<std::vector<Flow>> sets;
    if (pattern == RdmaPattern::one_rail || pattern == RdmaPattern::bidirectional) {
      for (const int rail : every_rail()) sets.push_back({{rail, rail}});
    } else if (rails_.size() > 1) {
      for (std::size_t index = 0; index < rails_.size(); ++index) {
        if (pattern == RdmaPattern::cross_rail || sets.empty()) sets.emplace_back();
        const std::size_t other = pattern == RdmaPattern::cross_rail ? (index + 1) % rails_.size() : index;
        sets.back().push_back({rails_[index], rails_[other]});
      }
    }
    return sets;
  }

  [[nodiscard]] std::vector<std::uint64_t> sizes_for(const Test& test) const {
    if (test.is(Role::reach)) return {8};
    if (!sweep_.min_bytes && !sweep_.max_bytes) return {test.is_latency() ? 2 : 64 * kib};
    const std::uint64_t most = sweep_.max_bytes.value_or(std::max(8 * mib, sweep_.min_bytes.value_or(0)));
    const std::uint64_t least = sweep_.min_bytes.value_or(std::min<std::uint64_t>(2, most));
    if (least > most) throw Error("-b {} is larger than -e {}", format_size(least), format_size(most));
    std::vector<std::uint64_t> sizes;
    for (std::uint64_t size = least; size <= most; size *= sweep_.factor) sizes.push_back(size);
    return sizes;
  }

  void add_case(const Test& test, const RdmaPattern pattern, const std::vector<Flow>& flows, int initiator) {
    RdmaCase settings = sweep_.settings;
    settings.pattern = name_of(pattern);
    settings.flows = flows;
    settings.initiator = initiator;
    settings.sizes = sizes_for(test);
    settings.duration_s = sweep_.duration_s.value_or(settings.duration_s);
    settings.iterations = sweep_.iterations.value_or(sweep_.duration_s ? 0 : settings.iterations);
    const bool bandwidth = test->sense == BetterDirection::more;
    if (!bandwidth) settings.queue_pairs = settings.depth = 1;

    const Rail& rail = plan_.rails[static_cast<std::size_t>(flows[0].first_rail)];
    settings.side = rail.side;
    // One worker serves every case, and so remembers which links are dead.
    Case& planned = plan_.add({test.name(), pattern == RdmaPattern::loopback ? 1 : 2, 1, plan_.backend});
    planned.label = pattern == RdmaPattern::all_rails ? "" : rail.name;
    if (pattern != RdmaPattern::one_rail)
      planned.label += (planned.label.empty() ? "" : " ") + settings.pattern;
    if (initiator == 1) planned.label += " back";

    planned.tiling = static_cast<std::size_t>(planned.nodes - 1);
    planned.diagnostic = rail.side;
    constexpr std::size_t most_retests = 16;
    if (bandwidth && pattern == RdmaPattern::one_rail && !rail.side && cluster_.host_count() > 3)
      planned.retests = most_retests;
    planned.readings = true;
    planned.series = test.is_latency() ? Strings{"mean", "median", "p99", "max"} : Strings{"mean"};
    planned.points = planned.series.size() * settings.sizes.size() * flows.size() * 2;
    planned.text_bytes = (Recorder::max_text_bytes + 300) * flows.size();
    planned.parameters = settings;
    const bool timed = bandwidth || (settings.iterations == 0 && !test.is(Role::reach));
    planned.estimate_s = static_cast<double>(settings.sizes.size()) *
                         (0.1 + (timed ? settings.duration_s : settings.iterations * 1e-5));
  }

  RdmaSweep sweep_;
  const Cluster& cluster_;
  Plan plan_;
  std::vector<int> rails_;
  std::vector<int> side_rails_;
};

}  // namespace

Plan plan_rdma(const RdmaSweep& sweep, const Cluster& cluster) { return RdmaPlanner(sweep, cluster).build(); }

}  // namespace shakedown
