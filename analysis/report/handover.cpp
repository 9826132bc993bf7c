
#include "analysis/report/sections.h"

namespace shakedown {

namespace {

constexpr std::size_t first_screen_blockers = 6;

Section blocker_section(const std::vector<Blocker>& blockers) {
  Section section{.title = tr("Blockers"), .list = Section::List::numbered, .leads = true};
  for (std::size_t index = 0; index < std::min(blockers.size(), first_screen_blockers); ++index) {
    section.bullets.push_back({blockers[index].text});
  }
  if (blockers.size() > first_screen_blockers) {
    section.remarks = {tr("The report's closure checklist has all {}.", blockers.size())};
  }
  return section;
}

Section next_steps(const Report& report, const std::vector<Blocker>& blockers) {
  Messages steps;
  for (const Blocker& blocker : blockers) {
    if (!blocker.next_step.empty() && steps.size() < first_screen_blockers - 1) {
      add_once(steps, blocker.next_step);
    }
  }
  if (std::ranges::any_of(blockers, [](const Blocker& blocker) {
        return blocker.fault != nullptr && blocker.fault->party != Party::site;
      })) {
    steps.emplace_back(tr("Send the vendor the request near the end of this report"));
  }
  if (report.depth.kind == Depth::Kind::quick) {
    steps.emplace_back(
        tr("This was a quick test, so the report has no place to sign. Run accept --full before you do"));
  } else if (blockers.empty()) {
    steps.emplace_back(report.speed_judged ? tr("Check that the scope is all that you are signing for, and "
                                                "keep the results with this report")
                                           : tr("Judge the speeds too, with --profile"));
  }
  Section section{.title = tr("Next steps"), .list = Section::List::numbered, .leads = true};
  for (const Message& step : steps) section.bullets.push_back({step});
  return section;
}

Section scope_section(const Report& report) {
  Section section{.title = tr("Status by scope")};
  section.table = table_of({tr("Scope"), tr("Status")},
                           {name_of(Status::pass), name_of(Status::evidence), name_of(Status::skip),
                            name_of(Status::error), name_of(Status::fail)});
  std::vector<Area> areas{Area::nodes, Area::node_figures, Area::dcgm,
                          Area::rdma,  Area::collectives,  Area::training};
  for (const Result& result : report.results) add_once(areas, result.area());
  for (const Area& area : areas) {
    std::optional<Status> worst;
    std::array<int, 5> tally{};
    for (const Result& result : report.results) {
      if (result.area() != area) continue;
      ++tally.at(static_cast<std::size_t>(result.status));
      if (result.status != Status::skip || !result.dispensable)
        worst = worse_of(worst.value_or(result.status), result.status);
    }
    if (!worst && (area == Area::dcgm || area == Area::node_figures || area == Area::training)) continue;
    Messages& row =
        section.table.rows.emplace_back(Messages{area.name(), worst ? name_of(*worst) : tr("not measured")});
    for (const int count : tally) row.emplace_back(count > 0 ? std::to_string(count) : "");
  }
  return section;
}

Section environment_section(const Report& report) {
  Section section{.title = tr("Environment and transport")};
  section.table.columns = {{tr("Case")}, {tr("What NCCL used")}};
  std::map<Message, Strings> by_transport;
  for (const Result& result : report.results) {
    if (result.group->transport->known() && result.measurement->shape.ranks() != 1) {
      add_once(by_transport[result.group->transport->summary()],
               result.measurement->shape.name() + " " + result.measurement->variant);
    }
  }
  for (const auto& [transport, cases] : by_transport) {
    section.table.rows.push_back({join_some(cases, 8), transport});
  }
  for (const Finding& finding : report.findings) {
    if (finding.kind == FindingKind::environment_differs) {
      section.bullets.push_back({tr("{}: {}", finding.subject, finding.message)});
    }
  }
  const bool inventoried =
      std::ranges::any_of(report.inputs->runs, [](const Run& run) { return run.cluster.has_value(); });
  if (section.bullets.empty()) {
    section.remarks.emplace_back(inventoried ? tr("No difference between the hosts was found.")
                                             : tr("The inputs hold no inventory of the hosts."));
  }
  if (by_transport.empty()) {
    section.remarks.emplace_back(
        tr("No NCCL log shows traffic between GPUs, so the transport is not known."));
  }
  cap_bullets(section);
  return section;
}

Section checklist(const std::vector<Blocker>& blockers) {
  Section section{.title = tr("Closure checklist"), .list = Section::List::checklist};
  for (const Blocker& blocker : blockers) {
    section.bullets.push_back(
        {blocker.text, blocker.next_step.empty() ? Messages{} : Messages{blocker.next_step}});
  }
  cap_bullets(section);
  for (const Message& step : {tr("The profile holds the limits that were agreed"),
                              tr("A full run of accept, after the last repair, gives PASS"),
                              tr("The bundle is kept, and sha256sum -c MANIFEST.sha256 verifies it")}) {
    section.bullets.push_back({step});
  }
  return section;
}

Section glossary() {
  Section section{.title = tr("Glossary")};
  section.table.columns = {{tr("Term")}, {tr("Meaning")}};
  section.table.rows = {
      {tr("algbw"), tr("The size of a collective's data over its time.")},
      {tr("busbw"), tr("algbw scaled by how much each GPU must send, so that it can be compared with a "
                       "link's speed at any number of GPUs.")},
      {tr("rail"), tr("One network port in each node, and the switches that join those ports.")},
      {tr("PXN"), tr("NCCL passing data over NVLink to the GPU that is beside the right rail, and sending it "
                     "from there.")},
      {tr("GPUDirect"),
       tr("The network adapter reading and writing GPU memory itself, with no copy through the host.")},
      {tr("SHARP"), tr("InfiniBand switches adding up the data of an allreduce as it passes through them.")},
      {tr("ceiling"), tr("The most that the links can be expected to carry for a case.")},
      {tr("EVIDENCE"), tr("Measured and correct, with no limit to meet.")}};
  return section;
}

}  // namespace

Document compose_summary(const Report& report) {
  Document document{summary_section(report), blocker_section(blockers_of(report))};
  std::erase_if(document[0].bullets, [](const Bullet& bullet) { return bullet.repeated; });
  trim_sections(document);
  return document;
}

Document compose_handover(const Report& report) {
  const std::vector<Blocker> blockers = blockers_of(report);
  Document details = compose(report);
  // What is missing or failed is among the blockers, and the differences have a section of their own.

  for (Section& section : details) {
    std::erase_if(section.bullets, [](const Bullet& bullet) { return bullet.repeated; });
  }

  Document document{details[0], blocker_section(blockers), next_steps(report, blockers),
                    scope_section(report), host_table(report)};
  document.insert(document.end(), details.begin() + 1, details.end() - 1);
  document.insert(document.end(), {plot_section(report), environment_section(report), checklist(blockers),
                                   signature_section(report)});
  for (const Section& section : escalation_sections(report)) document.push_back(section);
  document.insert(document.end(), {details.back(), glossary()});
  trim_sections(document);
  return document;
}

}  // namespace shakedown
