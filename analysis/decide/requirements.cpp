#include "analysis/decide/scope.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

using Devices = std::map<std::string, unsigned>;

std::size_t fewest_directions(const Devices& devices) {
  const auto one_way = [](const auto& device) {
    return device.second != (Requirement::forth | Requirement::back);
  };
  return std::ranges::any_of(devices, one_way) ? 1 : 2;
}

/// Keeps the tally that is furthest from whole.
void keep_worst(std::optional<Tally>& kept, const Tally& next) {
  if (!kept || next.done * kept->wanted < kept->done * next.wanted) kept = next;
}

/// What a host lacks of a requirement.
struct Lack {
  /// `only_spoilt`: it has only results with a host that is at fault.
  enum Kind { none, some_devices, everything, named_pairs, only_spoilt, some_pairs };

  Kind kind = none;
  /// "1 of 8 rails".
  Message devices;
  bool of_rails = false;

  explicit operator bool() const { return kind != none; }
  auto operator<=>(const Lack&) const = default;
  /// To follow "covers".
  [[nodiscard]] Message covered() const {
    return kind == named_pairs ? tr("no pair that is named") : devices;
  }
};

class RequirementBook {
 public:
  RequirementBook(const Judgement& judgement, HostLedger& ledger, Decision& decision)
      : judgement_(judgement), ledger_(ledger), decision_(decision), covered_(ledger.count(), true) {}

  /// For the hosts that it is the profile of.
  void enter(const Profile& profile, const JudgeOptions& options) {
    profile_ = &profile;
    enter_items(options.complete);
    std::size_t sound = ledger_.kept_count();
    for (const std::string& host : decision_.exclude) sound -= has(judgement_.without, host) ? 0U : 1U;
    for (const Requirement& requirement : requirements_in_scope(judgement_, profile, options, sound))
      enter(requirement);
    if (!absent_.empty()) {
      decision_.missing.push_back(
          tr("{} requires {}{}", profile.name, join(std::exchange(absent_, {})), absent_excuse_));
    }
  }

  void enter(const Requirement& requirement) {
    name_ = join({requirement.names.begin(), requirement.names.end()}, tr(" or "));
    // By what they lack, so that it is said once for all of them.
    std::map<Lack, std::vector<HostId>> lacking;
    for (HostId host = 0; host <= ledger_.count(); ++host) {
      if (!is_judged(host) || (host == ledger_.nameless() && !nameless_owes(requirement))) continue;
      if (const Lack gap = check(requirement, host)) lacking[gap].push_back(host);
    }
    for (const auto& [gap, hosts] : lacking) say(requirement, gap, hosts);
    if (requirement.kind != Requirement::Kind::area) count_pairs(requirement);
  }

  void enter_items(bool complete) {
    const Profile& profile = *profile_;
    if (profile.required_items.empty() || (!complete && judgement_.nodes.empty())) return;
    std::vector<const NodeVerdict*> nodes(ledger_.count() + 1);
    for (const NodeVerdict& node : judgement_.nodes) nodes[ledger_.id_of(node.host)] = &node;
    std::map<Strings, Strings> lacking;
    for (HostId host = 0; host < std::max<std::size_t>(ledger_.count(), 1); ++host) {
      if (!is_judged(host)) continue;
      const Strings absent = absent_items(nodes[host]);
      keep_worst(decision_.coverage.items, {judged_items(nodes[host]), profile.required_items.size()});
      if (absent.empty()) continue;
      if (host < ledger_.count()) {
        covered_[host] = false;
        lacking[absent].push_back(ledger_.name_of(host));
      }
      lacking.try_emplace(absent);
      lacks_items_.insert(host);
      ledger_.charge(host, {.reason = tr("it lacks these items of node_check: {}", join(stored(absent))),
                            .area = Area::nodes});
    }
    for (const auto& [items, hosts] : lacking) {
      decision_.missing.push_back(
          tr("{} requires these items of node_check: {}{}", profile.name, join(stored(items)),
             hosts.size() == ledger_.count() ? "" : tr(" (on {})", short_host_list(hosts))));
    }
  }

  void finish() {
    for (const auto& [who, names] : uncovered_) {
      decision_.missing.push_back(tr("no judged result for {} covers {}", join_some(names, 4), who));
    }
    decision_.coverage.hosts.wanted = ledger_.kept_count();
    for (HostId host = 0; host < ledger_.count(); ++host) {
      const bool has_results =
          ledger_.has_results(host) || (!ledger_.is_charged(host) && !judgement_.results.empty());
      if (covered_[host] && has_results && !ledger_.is_left_out(host)) ++decision_.coverage.hosts.done;
    }
  }

  /// The parts in which some result names no host.
  std::set<Area> nameless_areas;

 private:
  [[nodiscard]] bool is_judged(HostId host) const {
    const bool is_own =
        judgement_.other_models.empty() ||
        &*judgement_.profile_for(host == ledger_.nameless() ? Strings{} : Strings{ledger_.name_of(host)}) ==
            profile_;
    return is_own && !ledger_.is_left_out(host);
  }

  /// Results that name no host owe what they would owe alone, since no named host can stand in for them.
  [[nodiscard]] bool nameless_owes(const Requirement& requirement) const {
    return ledger_.count() == 0 || requirement.shown.contains(ledger_.nameless()) ||
           (requirement.kind != Requirement::Kind::seen && nameless_areas.contains(requirement.area));
  }

  /// One that was skipped is not among them, though the run has an entry for it.
  [[nodiscard]] std::size_t judged_items(const NodeVerdict* node) const {
    std::size_t count = 0;
    for (std::size_t item = 0; node != nullptr && item < judgement_.items.size(); ++item) {
      const Status status = node->items[item].status;
      if (has(profile_->required_items, judgement_.items[item]) && status != Status::skip &&
          status != Status::error)
        ++count;
    }
    return count;
  }

  [[nodiscard]] Strings absent_items(const NodeVerdict* node) const {
    Strings absent;
    for (std::size_t item = 0; item < judgement_.items.size(); ++item) {
      if (has(profile_->required_items, judgement_.items[item]) &&
          (node == nullptr || !node->items[item].tested))
        absent.push_back(judgement_.items[item]);
    }
    return absent;
  }

  [[nodiscard]] static Lack shortfall(const Requirement& requirement, const Devices& devices) {
    if (devices.empty()) return {Lack::everything};
    Messages gaps;
    const bool too_few = devices.size() < requirement.devices;
    if (too_few) {
      gaps.push_back(requirement.of_rails ? tr("{} of {} rails", devices.size(), requirement.devices)
                                          : tr("{} of {} GPUs", devices.size(), requirement.devices));
    }
    if (requirement.both_ways && fewest_directions(devices) < 2) gaps.push_back(tr("1 of 2 directions"));
    return {gaps.empty() ? Lack::none : Lack::some_devices, join(gaps, tr(" and ")),
            too_few && requirement.of_rails};
  }

  /// A host that lacks a test also lacks its case and its part, and is told so once.
  bool is_said_already(const Requirement& requirement, HostId host, const Lack& gap) {
    if (requirement.area == Area::nodes && requirement.kind == Requirement::Kind::seen &&
        lacks_items_.contains(host))
      return true;
    const bool said = said_.contains({host, requirement.area, requirement.test, gap});
    if (requirement.kind == Requirement::Kind::stated)
      said_.emplace(host, requirement.area, requirement.test, gap);
    // With --complete, a part that never ran is worth its own line.
    if (!requirement.shown.empty()) said_.emplace(host, requirement.area, std::nullopt, gap);
    return said && requirement.kind != Requirement::Kind::stated;
  }

  /// Charges the host, and returns what it lacks if no result of its own has said so already.
  Lack check(const Requirement& requirement, HostId host) {
    static const Requirement::Shown blank;
    const auto found = requirement.shown.find(host);
    const Requirement::Shown& shown = found == requirement.shown.end() ? blank : found->second;
    if (requirement.of_rails && requirement.area == Area::rdma) {
      keep_worst(decision_.coverage.rails, {shown.judged.size(), requirement.devices});
      if (!shown.judged.empty() && host != ledger_.nameless()) {
        keep_worst(decision_.coverage.directions, {fewest_directions(shown.judged), 2});
      }
    }
    Lack gap = shortfall(requirement, shown.judged);
    if (!gap && requirement.all_pairs) {
      if (host != ledger_.nameless() && shown.partners.size() + 1 < ledger_.kept_count())
        gap = {Lack::some_pairs};
      if (ledger_.count() == 0) gap = {Lack::named_pairs};
    }
    if (gap && host < ledger_.count()) covered_[host] = false;
    if (gap.kind == Lack::everything && shown.attempted && ledger_.is_charged(host)) return {};
    if (gap && is_said_already(requirement, host, gap)) return {};
    // Pairs can clear a host of a larger group's miss, but cannot meet a requirement in its place.
    const bool must_pass = requirement.kind == Requirement::Kind::stated || requirement.of_rails;
    if (!gap && must_pass && !ledger_.is_charged(host) && shortfall(requirement, shown.passed))
      gap = {Lack::only_spoilt};
    if (gap)
      ledger_.charge(host, {.reason = reason_for(requirement, gap, shown, host), .area = requirement.area});
    return gap;
  }

  [[nodiscard]] Message reason_for(const Requirement& requirement, const Lack& gap,
                                   const Requirement::Shown& shown, HostId host) const {
    if (gap.kind == Lack::everything)
      return tr("it has no judged result for {}{}", name_, excuse_of(requirement));
    if (gap.kind == Lack::only_spoilt) return tr("some of {} ran only with a host that is at fault", name_);
    if (gap.kind != Lack::some_pairs) return tr("{} covers {}", name_, gap.covered());
    constexpr std::size_t named = 3;
    Strings unmet;
    for (HostId other = 0; other < ledger_.count() && unmet.size() < named; ++other) {
      if (other != host && !shown.partners.contains(other) && !ledger_.is_left_out(other))
        unmet.push_back(ledger_.name_of(other));
    }
    const std::size_t more = ledger_.kept_count() - 1 - shown.partners.size() - unmet.size();
    return tr("{} was not measured with {}{}", name_, join(unmet), more > 0 ? tr(" and {} more", more) : "");
  }

  static Message excuse_of(const Requirement& requirement) {
    return requirement.excuses.empty() ? "" : tr(": {}", *requirement.excuses.begin());
  }

  void say(const Requirement& requirement, const Lack& gap, const std::vector<HostId>& hosts) {
    Strings names;
    for (const HostId host : hosts)
      if (host != ledger_.nameless()) names.push_back(ledger_.name_of(host));
    const auto unjudged = [](const auto& entry) { return entry.second.judged.empty(); };
    const bool everyone =
        hosts.size() >= ledger_.kept_count() && std::ranges::all_of(requirement.shown, unjudged);
    Messages parties;
    if (!names.empty()) parties.push_back(short_host_list(names));
    if (names.size() < hosts.size()) parties.push_back(tr("the results that name no host"));
    const Message who = join(parties);
    if (gap.kind == Lack::everything && everyone && requirement.kind == Requirement::Kind::stated) {
      if (absent_excuse_.empty()) absent_excuse_ = excuse_of(requirement);
      return add_once(absent_, name_);
    }
    if (gap.kind == Lack::everything && requirement.kind != Requirement::Kind::area) {
      return add_once(uncovered_[who + excuse_of(requirement)], name_);
    }
    Message text = tr("{} covers {} on {}", name_, gap.covered(), who);
    if (gap.kind == Lack::everything && requirement.kind == Requirement::Kind::area && everyone &&
        !requirement.shown.empty() && requirement.excuses.empty()) {
      text = tr("no limit of {} applies to the results for {}", profile_->name, name_);
    } else if (gap.kind == Lack::everything) {
      text = requirement.kind == Requirement::Kind::area && requirement.excuses.empty()
                 ? tr("no result for {} covers {}", name_, who)
                 : tr("no judged result for {} covers {}", name_, who + excuse_of(requirement));
    } else if (gap.kind == Lack::only_spoilt) {
      text = tr("on {}, some of {} ran only with a host that is at fault", who, name_);
    } else if (gap.kind == Lack::some_pairs) {
      text = tr("{} requires {} on every pair, and some pairs of {} were not measured", profile_->name, name_,
                who);
    }
    if (gap.of_rails && judgement_.rails_guessed) text += tr(". If the hosts have fewer, pass --rails");
    add_once(decision_.missing, text);
  }

  /// Those that the profile requires, or else of the case that has the most.
  void count_pairs(const Requirement& requirement) {
    std::size_t ends = 0;
    for (const auto& [host, shown] : requirement.shown) ends += shown.partners.size();
    const std::size_t hosts = ledger_.kept_count();
    const Tally pairs{ends / 2, hosts < 2 ? 0 : hosts * (hosts - 1) / 2};
    std::optional<Tally>& kept = decision_.coverage.pairs;
    if (requirement.all_pairs) {
      if (!std::exchange(pairs_required_, true)) kept.reset();
      keep_worst(kept, pairs);
    } else if (!pairs_required_ && pairs.done > (kept ? kept->done : 0)) {
      kept = pairs;
    }
  }

  const Judgement& judgement_;
  HostLedger& ledger_;
  Decision& decision_;
  const Profile* profile_ = nullptr;
  std::vector<bool> covered_;
  Message name_;
  /// The requirements that some hosts lack, by those hosts; and those that all lack.
  std::map<Message, Messages> uncovered_;
  Messages absent_;
  Message absent_excuse_;
  std::set<std::tuple<HostId, Area, std::optional<Test>, Lack>> said_;
  std::set<HostId> lacks_items_;
  bool pairs_required_ = false;
};

}  // namespace

void enter_requirements(const Judgement& judgement, const JudgeOptions& options, HostLedger& ledger,
                        Decision& decision) {
  RequirementBook book(judgement, ledger, decision);
  for (const Result& result : judgement.results) {
    const std::vector<Group>& groups = result.measurement->groups;
    if (!result.run->cluster &&
        std::ranges::any_of(groups, [](const Group& group) { return group.hosts.empty(); })) {
      book.nameless_areas.insert(result.area());
    }
  }
  if (judgement.profile) book.enter(*judgement.profile, options);
  for (const OtherModel& model : judgement.other_models) book.enter(*model.profile, options);
  book.finish();
}

}  // namespace shakedown
