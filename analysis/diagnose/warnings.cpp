#include "analysis/diagnose/diagnose.h"
#include "lib/core/host_list.h"

namespace shakedown {

void diagnose_warnings(const Judgement& judgement, Findings& found) {
  // A part that is read several times has one warning, from its last reading.
  std::map<std::tuple<Test, std::string, std::string>, Message> by_part;
  for (const Result& result : judgement.results) {
    const Test& test = result.measurement->test;
    for (std::size_t index = 0; index < result.groups.size() && !std::isnan(test->warns_above); ++index) {
      const Group& group = result.measurement->groups[index];
      const GroupVerdict& verdict = result.groups[index];
      // A profile that has a limit for it has the last word.
      if (group.hosts.empty() || verdict.judged || !(verdict.value > test->warns_above)) continue;
      by_part[{test, group.hosts[0], join(group.endpoints)}] =
          group.note.empty() ? tr("{} is {}", test, format_quantity(verdict.value, test->unit)) : group.note;
    }
  }
  std::map<std::tuple<Test, std::string, Message>, Strings> alike;
  for (const auto& [key, note] : by_part) {
    const auto& [test, host, part] = key;
    alike[{test, part, note}].push_back(host);
  }
  for (const auto& [key, hosts] : alike) {
    const auto& [test, part, note] = key;
    found.add({.kind = FindingKind::warning,
               .subject = host_list(hosts) + (part.empty() ? "" : " " + part),
               .message = tr("{}. {}", note, Message::stored(test->advice.next_step)),
               .action = test->remedy == Action::configure ? Action::configure : Action::accept});
  }
}

}  // namespace shakedown
