#include "analysis/retest/conditions.h"

#include "analysis/judge/statistic.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

using Kind = Location::Kind;

/// The PCI addresses of the GPUs that a host used in a collective, as "0000:18:00"; none if the input does
/// not say.
std::set<std::string> gpus_used(const GroupRef& ref, const std::string& host) {
  const Group& group = ref.group();
  const auto end = static_cast<std::size_t>(std::ranges::find(group.hosts, host) - group.hosts.begin());
  const Strings& printed = ref.measurement().gpu_addresses;
  Strings addresses = end < printed.size() ? split(printed[end], " ") : Strings{};
  if (const std::optional<Cluster>& cluster = ref.result->run->cluster) {
    const std::vector<Gpu>& gpus = std::ranges::find(cluster->hosts, host, &Host::name)->gpus;
    for (const int gpu : group.gpus)
      if (gpu < std::ssize(gpus)) addresses.push_back(gpus.begin()[gpu].pci_bus_id);
  }
  std::set<std::string> used;
  // Old releases of nccl-tests print only the bus.
  for (const std::string& address : addresses) {
    used.insert(lower(address.starts_with("0x") ? "0000:" + address.substr(2) + ":00"
                                                : address.substr(0, address.find('.'))));
  }
  return used;
}

/// NCCL and our own programs spell some types differently.
std::string type_of(const Measurement& measurement) {
  static const std::map<std::string, std::string> others{
      {"float32", "float"}, {"float16", "half"}, {"float64", "double"}, {"int", "int32"}};
  const auto found = others.find(measurement.data_type);
  return found != others.end()           ? found->second
         : measurement.data_type.empty() ? "float"
                                         : measurement.data_type;
}

/// A crash or a wrong value may lie in the algorithm or the adapters that it used.
bool has_easier_settings(const GroupRef& later, const GroupRef& earlier) {
  const Conditions now = conditions_of(*later.result->run, later.measurement(), later.group());
  const Conditions before = conditions_of(*earlier.result->run, earlier.measurement(), earlier.group());
  // NCCL also finds adapters that are no rails, and a retest may well leave those out.
  const int rails = std::min(earlier.result->links.rails, earlier.measurement().shape.gpus_per_node);
  const bool by_rails =
      rails > 0 && (before.adapters > rails || (before.adapters == 0 && !earlier.result->rails_assumed));
  return (!now.ring.empty() && before.ring.empty()) || (!now.nvls_off.empty() && before.nvls_off.empty()) ||
         (!now.unmodelled.empty() && before.unmodelled.empty()) ||
         (now.adapters > 0 && now.adapters < (by_rails ? rails : before.adapters));
}

Message who_runs(const Fault& fault, const Message& what, bool same_hosts, bool with_partners) {
  if (same_hosts) return tr("the same hosts must run together again: {}", what);
  if (fault.where.is_in_a_host()) {
    return with_partners ? tr("{} must run again, with any healthy partner: {}", fault.where.text(), what)
                         : tr("{} must run again: {}", fault.where.text(), what);
  }
  const Message hosts = short_host_list(fault.where.hosts.empty() ? fault.hosts : fault.where.hosts);
  return fault.where.is_a_part() && fault.where.kind != Kind::rack
             ? tr("{} must run across this part again, with as many pairs at once as before: {}", hosts, what)
             : tr("{} must run again: {}", hosts, what);
}

}  // namespace

RetestCondition::RetestCondition(const Evidence& earlier, const Fault* fault, const Topology& topology)
    : earlier_(earlier), fault_(fault), topology_(topology), hosts_(earlier.group().hosts) {
  derive_size();
  const double value = steady_figure(earlier.group(), earlier.measurement().test);
  if (earlier.good() && earlier.measurement().test->sense == BetterDirection::more) {
    // It must also make up half of what it lacked. A good result gives way only to one that is about as good.
    if (value < earlier.peer_level)
      peer_mark_ = std::max(normal_share * earlier.peer_level, (value + earlier.peer_level) / 2);
    if (fault == nullptr) peer_mark_ = normal_share * value;
  }
  if (earlier.group().peer_mark > 0) peer_mark_ = earlier.group().peer_mark;
  if (fault == nullptr) {
    same_hosts_ = earlier.good();
    return;
  }
  const Location& where = fault->where;
  if (where.kind >= Kind::test) return;
  // Only the hosts themselves lead through a cable, a link, or a part whose place is not known.
  same_hosts_ =
      where.kind == Kind::cable || !where.is_a_part() || (where.kind == Kind::spine && !crosses(hosts_));
  if (same_hosts_) return;
  std::erase_if(hosts_, [&](const std::string& host) { return !where.has_host(host); });
  if (hosts_.empty()) hosts_ = earlier.group().hosts;
}

void RetestCondition::derive_size() {
  const Group& group = earlier_.group();
  for (const Point& point : group.points)
    if (point.wrong.value_or(0) > 0) bytes_ = std::max(bytes_, point.bytes);
  const Limit* limit = earlier_.verdict().limit;
  if (bytes_ == 0 && limit != nullptr && earlier_.verdict().missed &&
      limit->statistic.kind == Statistic::Kind::size)
    bytes_ = limit->statistic.bytes;
  if (const Point* low =
          bytes_ == 0 && fault_ != nullptr ? find_collapse(group, earlier_.measurement().test) : nullptr)
    bytes_ = low->bytes;
  just_there_ = bytes_ > 0;
  if (just_there_ || earlier_.measurement().test.is_latency()) return;
  bytes_ = largest_size(group);
  // It died at the size after its last.
  if (group.health != Health::sound)
    bytes_ = std::max(bytes_, std::min(2 * bytes_, earlier_.measurement().last_size));
}

bool RetestCondition::crosses(const Strings& hosts) const {
  const auto is_outside = [&](const std::string& host) { return !fault_->where.has_host(host); };
  return fault_->where.kind == Kind::switches ? std::ranges::any_of(hosts, is_outside)
                                              : topology_.spans_racks(hosts);
}

std::vector<const Group*> RetestCondition::crowd_of(const GroupRef& ref) const {
  constexpr double as_slow = 1.25;
  const Test& test = ref.measurement().test;
  const bool is_placed =
      !fault_->where.is_in_a_host() && fault_->where.is_a_part() && crosses(earlier_.group().hosts);
  const auto is_behind = [&](const std::string& host) { return fault_->where.has_host(host); };
  std::vector<const Group*> crowd;
  for (const Group& other : ref.measurement().groups) {
    if (other.round != ref.group().round) continue;
    // Where the path is not known, the groups that were slow at the same time may have shared it.
    const bool shared = is_placed && fault_->where.kind != Kind::cable
                            ? std::ranges::any_of(other.hosts, is_behind) && crosses(other.hosts)
                            : &other == &ref.group() || ref.result != earlier_.result ||
                                  (earlier_.result->run->cluster &&
                                   steady_figure(other, test) < as_slow * steady_figure(ref.group(), test));
    if (shared) crowd.push_back(&other);
  }
  return crowd;
}

Message RetestCondition::lack_in_place(const GroupRef& later, const std::string& host) const {
  const Strings& before = earlier_.group().hosts;
  const Strings& now = later.group().hosts;
  if (same_hosts_ && !std::ranges::is_permutation(before, now))
    return tr("did not run {} together", short_host_list(before));
  if (fault_ != nullptr && !fault_->where.is_in_a_host() && crosses(before) && !crosses(now))
    return tr("did not leave its leaf");
  if (is_between_hosts() && crowd_of(later).size() < crowd().size())
    return tr("sent fewer pairs through it at once");
  constexpr int whole_node = 8;
  if (!earlier_.measurement().test.is(Scope::collective) || earlier_.measurement().diagnostic) return "";
  const std::set<std::string> wanted = gpus_used(earlier_, host);
  const std::set<std::string> used = gpus_used(later, host);
  if (std::ranges::includes(used, wanted) || earlier_.measurement().shape.gpus_per_node >= whole_node)
    return "";
  return used.empty() ? tr("does not show which GPUs it used") : tr("used another GPU");
}

Message RetestCondition::lack_in_hardness(const GroupRef& later) const {
  const Measurement& before = earlier_.measurement();
  const Group& group = later.group();
  if (!is_as_heavy(*later.result->run, *earlier_.result->run, item_of(before)) ||
      later.measurement().sharers < before.sharers)
    return tr("was shorter or smaller, or ran in another place");
  if (needs_load() && !is_as_heavy(*later.result->run, *earlier_.result->run))
    return tr("did not load the host as the first run did");
  if (before.test != later.measurement().test || before.diagnostic) return "";
  if (group.hosts.size() < earlier_.group().hosts.size() && !before.item.empty())
    return tr("had fewer hosts");
  const auto is_as_small = [&](const Point& point) { return point.bytes <= bytes_ + bytes_ / 8; };
  if (bytes_ > 0 && (largest_size(group) == 0 || !reaches(group, bytes_) ||
                     (just_there_ && std::ranges::none_of(group.points, is_as_small))))
    return tr("did not measure {}", format_size(bytes_));
  if (before.test.is(Scope::collective) && type_of(before) != type_of(later.measurement()))
    return tr("did not use the type {}", type_of(before));
  const auto is_checked = [](const Point& point) { return point.wrong.has_value(); };
  if (earlier_.group().trouble == FailureKind::wrong_data &&
      std::ranges::any_of(earlier_.group().points, is_checked) &&
      std::ranges::none_of(group.points, is_checked))
    return tr("did not check its data");
  // Where a setting is the remedy, it may be just such a one.
  if (earlier_.group().health != Health::sound && earlier_.verdict().action != Action::configure &&
      has_easier_settings(later, earlier_))
    return tr("forced Ring, ran without NVLS or used fewer adapters");
  return "";
}

Message RetestCondition::lack_in_outcome(const GroupRef& later) const {
  const Test& test = earlier_.measurement().test;
  // A gap is filled by any result, and a bad one then counts by itself.
  if (!later.good())
    return fault_ == nullptr && !earlier_.good() && later.fell_short() ? "" : tr("did not pass either");
  if (test != later.measurement().test || earlier_.measurement().diagnostic) return "";
  const double value = steady_figure(later.group(), test);
  if (value < peer_mark_) return tr("did not reach {}", earlier_.quoted(peer_mark_));
  const GroupVerdict& before = earlier_.verdict();
  if (before.missed && test->sense == BetterDirection::more) {
    const Point* point =
        before.limit != nullptr ? pick_point(later.group(), test, before.limit->statistic) : nullptr;
    if ((point != nullptr ? point->value : later.verdict().value) < before.mark * (1 - 1e-9))
      return tr("did not reach {}", earlier_.quoted(before.mark));
  }
  const Transport& used = *earlier_.group().transport;
  const bool fell_back =
      fault_ != nullptr && earlier_.good() && (used.uses_sockets() || used.lacks_gpudirect());
  if (fell_back && later.group().transport->network_links == 0 && value < 1.5 * before.value)
    return tr("is little faster, and has no NCCL log to show its transport");
  return "";
}

Message RetestCondition::lack_of(const GroupRef& later, const std::string& host) const {
  Message lack = lack_in_place(later, host);
  if (lack.empty()) lack = lack_in_hardness(later);
  return lack.empty() ? lack_in_outcome(later) : lack;
}

Message RetestCondition::text() const {
  const Test& test = earlier_.measurement().test;
  Message text = earlier_.result->gated ? earlier_.result->subject() : earlier_.result->case_name();
  if (bytes_ > 0) text = tr("{} at {}", text, format_size(bytes_));
  if (test.is(Scope::collective) && type_of(earlier_.measurement()) != "float")
    text += tr(" ({})", type_of(earlier_.measurement()));
  if (needs_load()) text = tr("{}, with all the items of the first run", text);
  const double mark = std::fmax(peer_mark_, earlier_.verdict().missed && test->sense == BetterDirection::more
                                                ? earlier_.verdict().mark
                                                : unknown);
  return mark > 0 ? tr("{}, reaching {}", text, earlier_.quoted(mark)) : text;
}

const std::string& item_of(const Measurement& measurement) {
  return measurement.item.empty() && measurement.test.is(Scope::node) ? measurement.test->item
                                                                      : measurement.item;
}

bool is_as_heavy(const Run& later, const Run& earlier, const std::string& item) {
  if (!earlier.loads.contains(item)) return true;
  const Load& before = earlier.loads.at(item);
  const Load now = later.loads.contains(item) ? later.loads.at(item) : Load{};
  return now.place == before.place && std::ranges::all_of(before.amounts, [&](const auto& amount) {
           return now.amounts.contains(amount.first) && now.amounts.at(amount.first) >= 0.99 * amount.second;
         });
}

bool is_as_heavy(const Run& later, const Run& earlier) {
  return std::ranges::all_of(earlier.loads,
                             [&](const auto& load) { return is_as_heavy(later, earlier, load.first); });
}

Message retest_for(const Judgement& judgement, const Diagnosis& diagnosis, const Fault& fault) {
  Messages steps;
  for (const std::size_t place : fault.findings) {
    const Finding& finding = diagnosis.findings[place];
    if (finding.evidence.empty() && finding.blocks_pass) add_once(steps, traits_of(finding.kind).retest);
  }
  std::erase(steps, "");
  if (fault.evidence.empty()) return steps.empty() ? tr("begin a whole new run") : join(steps, tr("; "));
  if (fault.evidence[0].verdict().unreachable) return tr("judge by a limit that the hardware can meet");
  if (fault.evidence[0].group().hosts.empty() && !fault.where.is_in_a_host())
    return tr("begin a whole new run, since these results name no host");

  std::set<CaseKey> seen;
  Messages cases;
  bool same_hosts = false;
  bool with_partners = false;
  for (const Evidence& evidence : fault.evidence) {
    if (!seen.insert(evidence.measurement().key()).second) continue;
    const RetestCondition condition(evidence, &fault, judgement.inputs->wiring.best());
    add_once(cases, condition.text());
    same_hosts = same_hosts || condition.needs_same_hosts();
    with_partners = with_partners || evidence.group().hosts.size() > 1;
  }
  constexpr std::size_t most_cases = 3;
  const std::size_t count = cases.size();
  cases.resize(std::min(count, most_cases));
  if (count > most_cases) cases.push_back(tr_n(count - most_cases, "{} other case", "{} other cases"));
  steps.push_back(who_runs(fault, join(cases, tr("; ")), same_hosts, with_partners));
  return join(steps, tr("; "));
}

bool RetestCondition::needs_load() const {
  return fault_ != nullptr && earlier_.measurement().test->needs_load && !earlier_.result->run->loads.empty();
}

bool RetestCondition::is_between_hosts() const {
  return fault_ != nullptr && !fault_->where.is_in_a_host() && fault_->where.kind < Kind::test &&
         earlier_.group().hosts.size() > 1;
}

}  // namespace shakedown
