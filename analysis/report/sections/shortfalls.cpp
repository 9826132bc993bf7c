#include "analysis/report/sections.h"
#include "analysis/report/sections/rail_grid.h"

namespace shakedown {
namespace {

Message origin_of_limit(const std::string& source) {
  const std::map<std::string, Message> kinds{
      {"published", tr("The limit is a published figure")},
      {"measured", tr("The limit follows from measurements of healthy machines")},
      {"derived", tr("The limit is derived, and is no vendor's figure")}};
  const auto kind = kinds.find(source.substr(0, source.find(':')));
  return kind != kinds.end() ? kind->second : tr("The limit: {}", source);
}

Messages advice_on(const Report& report, const Result& result) {
  const Causes& causes = report.causes_of(result);
  if (causes.likely.empty()) return {};
  Messages advice{tr("Causes, the likeliest first: {}", join(causes.likely, tr("; "))),
                  tr("Next: {}", causes.next_step)};
  if (result.missed && !result.limit_source.empty()) advice.push_back(origin_of_limit(result.limit_source));
  return advice;
}

Message describe_miss(const Result& result, const Message& names) {
  return tr("{} {} ({}): {}", name_of(result.status), names, origin_of(result), result.reason);
}

std::vector<Bullet> list_each(const Report& report, const std::vector<const Result*>& results) {
  // One dead link spoils many cases in the same words.
  std::map<Message, Strings> broken;
  for (const Result* result : results) {
    if (result->group->health != Health::sound) add_once(broken[result->reason], result->case_name());
  }
  std::vector<Bullet> bullets;
  for (const Result* result : results) {
    const bool shared = is_on_a_grid(*result) && result->group->health != Health::sound;
    const Message names =
        shared ? join_some(std::exchange(broken[result->reason], {}), 3) : result->case_name();
    if (!names.empty()) bullets.push_back({describe_miss(*result, names), advice_on(report, *result)});
  }
  return bullets;
}

/// One bullet for each likeliest cause, with the result that misses by most.
std::vector<Bullet> list_by_cause(const Report& report, const std::vector<const Result*>& results) {
  std::map<std::tuple<Status, Message, Message>, std::size_t> places;
  std::vector<std::vector<const Result*>> sets;
  for (const Result* result : results) {
    const Causes& causes = report.causes_of(*result);
    const Message cause = causes.likely.empty() ? result->reason : causes.likely[0];
    const auto [entry, added] = places.try_emplace({result->status, cause, causes.next_step}, sets.size());
    (added ? sets.emplace_back() : sets[entry->second]).push_back(result);
  }
  std::vector<Bullet> bullets;
  for (const std::vector<const Result*>& alike : sets) {
    const Result& worst = **std::ranges::max_element(alike, {}, size_of_miss);
    Bullet& bullet =
        bullets.emplace_back(Bullet{describe_miss(worst, worst.case_name()), advice_on(report, worst)});
    std::set<Message> listed;
    Messages others;
    for (const Result* result : alike) {
      const Message place = origin_of(*result);
      const Message name = result->case_name() + (place == origin_of(worst) ? "" : tr(" ({})", place));
      if (result != &worst && listed.insert(name).second) others.push_back(name);
    }
    if (!others.empty())
      bullet.details.insert(bullet.details.begin(), tr("Likewise: {}", join_some(others, 5)));
  }
  return bullets;
}

}  // namespace

Message origin_of(const Result& result) {
  const Strings& hosts = result.group->culprits.empty() ? result.group->hosts : result.group->culprits;
  return hosts.empty() ? Path(result.run->source).filename().string() : join_some(hosts, 2);
}

Section shortfall_section(const Report& report, Detail detail) {
  std::vector<const Result*> worst_first;
  std::map<Message, Strings> skipped;
  for (const Result& result : report.results) {
    if (result.run->tool == Tool::node_check) continue;  // Each node's are under its name.
    if (result.status == Status::skip) skipped[result.reason].push_back(result.case_name());
    if (result.status > Status::skip) worst_first.push_back(&result);
  }
  std::ranges::stable_sort(
      worst_first, [](const Result* a, const Result* b) { return a->group->health > b->group->health; });
  Section section{.title = tr("What did not pass"),
                  .bullets = detail == Detail::full ? list_each(report, worst_first)
                                                    : list_by_cause(report, worst_first)};
  for (const auto& [reason, names] : skipped) {
    section.bullets.push_back({tr("SKIP {}: {}", join_some(names, 4), reason)});
  }
  cap_bullets(section);
  return section;
}

}  // namespace shakedown
