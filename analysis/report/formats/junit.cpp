#include "analysis/report/document.h"
#include "analysis/report/sections.h"

namespace shakedown {

std::string xml_text(const std::string& raw) {
  std::string text = html_text(raw);
  // XML has no way to write these two.
  for (const char* banned : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = text.find(banned, at)) != std::string::npos;)
      text.replace(at, 3, "\uFFFD");
  }
  return text;
}

std::string render_junit(const Report& report) {
  std::string cases;
  std::map<Verdict, int> counts;
  // What is incomplete is an error and not a skip, which a CI server would show in green.
  const auto add = [&](const char* kind, const std::string& name, Verdict status, const std::string& brief,
                       const Messages& reasons) {
    ++counts[status];
    cases += fmt::format(R"(  <testcase classname="shakedown.{}" name="{}">)", kind, xml_text(name));
    if (status != Verdict::pass) {
      Strings lines;
      for (const Message& reason : reasons) lines.push_back(xml_text(reason.english()));
      cases += fmt::format(R"(<{0} message="{1}">{2}</{0}>)", status == Verdict::fail ? "failure" : "error",
                           xml_text(brief), join(lines, "\n"));
    }
    cases += "</testcase>\n";
  };
  Messages reasons;
  for (const Fault& fault : report.faults) {
    if (fault.verdict == Verdict::pass) continue;
    reasons.push_back(tr("{}: {}", fault.where.text(), fault.summary));
    std::ranges::copy(worst_figures_of(fault), std::back_inserter(reasons));
  }
  for (const Bullet& gap : gap_section(report).bullets) reasons.push_back(gap.text);
  add("cluster", "verdict", report.verdict, report.headline().english(), reasons);
  for (const HostVerdict& host : report.hosts)
    add("host", host.name, host.status, name_of(host.action), host.reasons);
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="{}" tests="{}" failures="{}" errors="{}">
{}</testsuite></testsuites>
)",
                     xml_text("Shakedown: " + report.headline().english()), report.hosts.size() + 1,
                     counts[Verdict::fail], counts[Verdict::incomplete], cases);
}

}  // namespace shakedown
